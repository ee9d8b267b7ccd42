"""Getting a recipe's models and lists to a cluster's workers.

The submitter copies them into `work/models/`, and each machine fetches them from there once. So all
workers use the bytes that the manifest names, and need no model hub or shared disk.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from classifiers import files
from crawlmill import storage
from crawlmill.atomic import made_once
from pipeline.engine.job import Job, fingerprint
from pipeline.output.manifest import sha256
from pipeline.recipe import strings_in


class Staged(NamedTuple):
    folder: str
    """Named by its content."""
    entry: str
    """The file or folder in it that the recipe's name stands for."""


def stage(job: Job) -> dict[str, Staged]:
    """By the names that the recipe uses. Creating the job has resolved each of them."""
    used = set(strings_in(job.recipe.as_json())).intersection(files.RESOLVED)
    return {name: _upload(files.RESOLVED[name], f"{job.out}/work/models") for name in sorted(used)}


def needed_packages(models: Mapping[str, Staged]) -> tuple[str, ...]:
    """What the workers must have for these models, beyond what every install has."""
    has_transformer = any((files.RESOLVED[name] / "config.json").is_file() for name in models)
    return ("torch", "transformers") if has_transformer else ()


def fetch(models: Mapping[str, Staged]) -> None:
    for name, (folder, entry) in models.items():
        home = files.cache_folder() / "staged" / folder.rpartition("/")[2]
        if files.STAND_INS.get(name) != home / entry:
            for source in storage.walk(folder):
                with made_once(home / source.removeprefix(f"{folder}/")) as draft:
                    if draft:
                        _copy(source, str(draft))
            files.STAND_INS[name] = home / entry


def _upload(path: Path, root: str) -> Staged:
    found = storage.walk(str(path)) if path.is_dir() else [str(path)]
    sources = {
        str(Path(source).relative_to(path.parent)): source
        for source in found
        if "/." not in source.removeprefix(str(path))
    }
    folder = f"{root}/{fingerprint({name: sha256(source) for name, source in sources.items()})}"
    present = set(storage.walk(folder))
    for name, source in sources.items():
        if f"{folder}/{name}" not in present:
            _copy(source, f"{folder}/{name}")
    return Staged(folder, path.name)


def _copy(source: str, target: str) -> None:
    with storage.open_read(source) as original, storage.create(target) as copy:
        shutil.copyfileobj(original, copy, 2**20)
