"""Hashes of the code that decides a phase's rows, so that its work outlives any other edit."""

import hashlib
import os
import re
import sys
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("crawlmill", "pipeline", "transforms", "classifiers")
SUFFIXES = (".py", ".pyx", ".pxd", ".h")

PLUMBING = (
    *("crawlmill.storage", "crawlmill.atomic", "crawlmill.terminal", "crawlmill.settings"),
    *("pipeline.recipe", "pipeline.engine.job", "classifiers.files"),
    *("numpy", "pyarrow", "pydantic", "cython", "libc", "libcpp", "cpython"),
)
"""Modules that carry data or settings, and whose versions change no row."""
DISTRIBUTIONS = {
    "dateutil": "python-dateutil",
    "fasttext": "fasttext-numpy2-wheel",
    "stdnum": "python-stdnum",
    "yaml": "pyyaml",
}

_IMPORT = re.compile(
    r"^[ \t]*(?:from ([\w.]+) c?import (?:\(([^)]*)\)|(.*))|c?import ([\w.]+))", re.MULTILINE
)


@cache
def whole_code() -> str:
    """A hash of all of curation's source."""
    return _digest(_sources().values())


@cache
def _sources() -> dict[str, Path]:
    folders = (folder for package in PACKAGES for folder in os.walk(ROOT / package))
    paths = (f"{folder}/{name}" for folder, _, names in folders for name in names)
    return {path: Path(path) for path in sorted(paths) if path.endswith(SUFFIXES)}


def reachable_code(modules: Iterable[str], skipped: Collection[str] = ()) -> dict[str, str]:
    """The hash or the version of all that the modules import, by any way but through `skipped`."""
    found = {"unicode": unicodedata.unidata_version}
    waiting = [name for name in modules if name.partition(".")[0] in PACKAGES]
    seen = set(waiting)
    while waiting:
        name = waiting.pop()
        if (package := name.partition(".")[0]) not in PACKAGES:
            found[package] = _version(package)
        elif _files(name):
            found[name], imported = _read(name)
            new = imported - seen
            seen |= new
            waiting += (other for other in new if not _is_within(other, (*PLUMBING, *skipped)))
    return found


@cache
def _read(module: str) -> tuple[str, frozenset[str]]:
    """Its hash, and what it imports."""
    files = _files(module)
    return _digest(files), frozenset(other for file in files for other in _imports(file))


def _is_within(name: str, modules: tuple[str, ...]) -> bool:
    is_standard = name.partition(".")[0] in sys.stdlib_module_names
    return is_standard or f"{name}.".startswith(tuple(f"{module}." for module in modules))


@cache
def _files(module: str) -> list[Path]:
    """Empty for a name that is no module. A package stands for itself only if it is imported."""
    stem, sources = f"{ROOT}/{module.replace('.', '/')}", _sources()
    paths = [stem + suffix for suffix in SUFFIXES if stem + suffix in sources]
    if f"{stem}.pyx" in paths:
        paths += (path for path in sources if path.endswith(".h"))
    return [sources[path] for path in paths or [f"{stem}/__init__.py"] if path in sources]


def _imports(file: Path) -> Iterator[str]:
    for package, wrapped, names, module in _IMPORT.findall(file.read_text("utf-8")):
        if module:
            yield module
            continue
        for item in filter(str.strip, (wrapped or names).split(",")):
            name = f"{package}.{item.split()[0]}"
            yield name if _files(name) else package


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(DISTRIBUTIONS.get(package, package))
    except metadata.PackageNotFoundError:
        return "absent"


def _digest(files: Iterable[Path]) -> str:
    digests = (hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:20]
