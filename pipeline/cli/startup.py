"""Most of a short command's time goes to its imports."""

import atexit
import gc
import os
from collections.abc import Sequence

from pipeline.engine.process import LIBRARY_SETTINGS, collect_seldom, load_arrow_alone

ON_A_RECIPE = ("curate", "extract")
ON_ARROW = ("convert", "explain", "takedown", "tokenize", "tokenizer")


def prepare_for(command: str) -> None:
    if command in ("classifier", "verify", *ON_A_RECIPE, *ON_ARROW):
        for name, value in LIBRARY_SETTINGS.items():
            os.environ.setdefault(name, value)
    if command in ("classifier", "report", "verify", *ON_A_RECIPE, *ON_ARROW):
        collect_seldom()
        atexit.register(gc.freeze)  # the last collection would walk all of Beam
    if command in ("evaluate", "generate"):
        collect_seldom()  # without the last collection, Triton would print a list of leaks
    if command == "curate":
        gc.set_threshold(400_000)  # more than its imports make; the workers have their own
    if command in ON_ARROW:
        load_arrow_alone()


def prepare_for_recipe(name: str, settings: Sequence[str]) -> None:
    from pipeline.recipe_files import has_own_stages

    if not has_own_stages(name, settings):  # they may hand Arrow the objects of pandas
        load_arrow_alone()
