"""Most of a short command's time goes to its imports."""

import atexit
import gc
import os
import sys
from typing import Any

from pipeline.engine.process import collect_seldom

ON_ARROW = ("convert", "explain", "extract", "takedown", "tokenize", "tokenizer")


def prepare_for(command: str) -> None:
    if command in ("classifier", "curate", "verify", *ON_ARROW):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would only spin
    if command in ("classifier", "curate", "evaluate", "generate", "report", "verify", *ON_ARROW):
        collect_seldom()
        atexit.register(gc.freeze)  # the last collection would walk all of Beam or torch
    if command in ON_ARROW:
        _load_arrow_alone()


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _load_arrow_alone() -> None:
    """Its first array imports pandas where that is installed, only to know its types."""
    import pyarrow as pa

    sys.meta_path.insert(0, _NoPandas)
    pa.array([0])
    sys.meta_path.remove(_NoPandas)
