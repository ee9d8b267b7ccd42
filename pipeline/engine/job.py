"""What a worker knows of the job, and the names of the job's files."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import classifiers
import crawlmill
import pipeline
import transforms
from crawlmill import storage
from pipeline.inputs.files import Inputs
from pipeline.recipe import Recipe
from transforms.stage import Stage

SOURCE_SUFFIXES = (".py", ".pyx", ".pxd", ".h")

Message = tuple[int, Any]
"""A unit's number, and something that it needs."""


class Pass(NamedTuple):
    """Work that starts when the pass before it has ended.

    `plan` names the units that are not committed yet. Each step runs once for every unit that has
    messages, and gives the messages of the next step. The last step commits, and gives none.
    """

    name: str
    plan: Callable[[], Iterable[Message]]
    steps: Sequence[Callable[[int, list[Any]], Iterable[Message]]]


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def sha256(path: str) -> str:
    with storage.open_read(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


@cache
def code_fingerprint() -> str:
    """Work is reused only by the code that did it."""
    roots = [
        Path(file).parent
        for file in (
            pipeline.__file__,
            transforms.__file__,
            classifiers.__file__,
            crawlmill.__file__,
        )
    ]
    files = [f for root in roots for f in sorted(root.rglob("*")) if f.suffix in SOURCE_SUFFIXES]
    return fingerprint([sha256(str(file)) for file in files])


class EarlierCorpus(NamedTuple):
    folder: str
    fingerprint: str
    has_same_recipe: bool


@dataclass(frozen=True)
class Job:
    """It travels with every task, so it holds no list of files."""

    out: str
    recipe: Recipe
    models: dict[str, list[dict[str, str]]]
    input_bytes: int
    extract_key: str
    """Each key covers all that decides a phase's results."""
    dedup_key: str
    refine_key: str
    scratch: str | None = None
    """A folder that all workers share, to keep shuffled keys out of the runner's memory."""
    against: tuple[EarlierCorpus, ...] = ()
    extract_home: str | None = None
    """Another output, whose work folder holds this phase complete."""
    dedup_home: str | None = None

    @classmethod
    def create(
        cls, inputs: Inputs, out: str, recipe: Recipe, against: tuple[EarlierCorpus, ...] = ()
    ) -> "Job":
        models = {
            name: [{"file": path.name, "sha256": sha256(str(path))} for path in paths]
            for name, stage in recipe.running(Stage)
            if (paths := [*stage.model_files(), *recipe.source_files(name)])
        }
        settings = recipe.as_json()
        early = settings | {
            name: {k: v for k, v in settings[name].items() if k not in stage.refine_settings()}
            for name, stage in recipe.running(Stage)
        }

        def key(before: object, *sections: str, values: dict[str, Any] = early) -> str:
            return fingerprint(before, [(n, values[n], models.get(n)) for n in sections])

        extract = key(
            code_fingerprint(), "read", "extract", *recipe.screens(), *recipe.early_filters()
        )
        dedup = key([extract, inputs.files, against], *recipe.corpus_stages())
        refine = key(dedup, *recipe.late_filters(), "output", values=settings)
        return cls(out, recipe, models, inputs.size, extract, dedup, refine, against=against)

    def inputs(self) -> Inputs:
        stored = storage.read_json(job_path(self.out))
        return Inputs([storage.File(**file) for file in stored["inputs"]], stored["skipped"])

    @property
    def extract_folder(self) -> str:
        return f"{self.extract_home or self.out}/work/extract-{self.extract_key}"

    @property
    def dedup_folder(self) -> str:
        return f"{self.dedup_home or self.out}/work/dedup-{self.dedup_key}"

    @property
    def refine_folder(self) -> str:
        return f"{self.out}/work/refine-{self.refine_key}"


def job_path(out: str) -> str:
    return f"{out}/work/job.json"


def manifest_path(out: str) -> str:
    return f"{out}/manifest.json"
