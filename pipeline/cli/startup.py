"""Most of a short command's time goes to its imports."""

import atexit
import gc
import os

from pipeline.engine.process import collect_seldom, load_arrow_alone

ON_ARROW = ("convert", "explain", "extract", "takedown", "tokenize", "tokenizer")


def prepare_for(command: str) -> None:
    if command in ("classifier", "curate", "verify", *ON_ARROW):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would only spin
    if command in ("classifier", "curate", "evaluate", "generate", "report", "verify", *ON_ARROW):
        collect_seldom()
        atexit.register(gc.freeze)  # the last collection would walk all of Beam or torch
    if command == "curate":
        gc.set_threshold(400_000)  # more than its imports make; the workers have their own
    if command in ON_ARROW:
        load_arrow_alone()
