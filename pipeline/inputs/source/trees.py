"""Folders of source files. Each file is a record."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.inputs.names import name_below
from pipeline.inputs.record import InputFile, Record, too_large
from pipeline.inputs.source import kinds
from pipeline.inputs.source.commits import history
from pipeline.inputs.source.git import git
from pipeline.inputs.source.licenses import LICENSE_FILE, declared_license, license_of_text
from pipeline.inputs.tabular import Columns
from transforms.stage import Removal

_DATA_FILES = (".jsonl", ".ndjson", ".parquet", ".warc", ".wet", ".arc", ".wacz")
_NO_PROGRAMS = (None, "Text", "Markdown", "reStructuredText", "JSON", "YAML", "HTML")
_MARKS = ("linguist-generated", "linguist-vendored")
MAX_LICENSE_BYTES = 100_000


def source_files(folder: str, out: str | None, read: Columns) -> list[InputFile]:
    """None of them if the folder is a data set: it has no more programs than tables and crawls."""
    if not read.source_trees:
        return []
    trees = {
        root: [path for path in paths if not (out and f"{root}/{path}".startswith(f"{out}/"))]
        for root, paths in _trees(folder).items()
    }
    paths = [path for own in trees.values() for path in own]
    tables = sum(any(s.lower() in _DATA_FILES for s in PurePosixPath(p).suffixes) for p in paths)
    if tables and tables >= sum(kinds.language_of(path) not in _NO_PROGRAMS for path in paths):
        return []
    if read.commits and not any(map(_is_repository, trees)):
        raise UserError(f"read.commits: {folder} holds no git repository")
    return [file for root, own in trees.items() for file in _files(root, own, read.commits)]


def _is_repository(folder: str) -> bool:
    return storage.is_local(folder) and Path(folder, ".git").exists()


def _trees(folder: str) -> dict[str, list[str]]:
    """Each repository in the folder, and the folder itself, with the paths of its files.

    Links are not followed, since they could lead to any file of this machine.
    """
    if not storage.is_local(folder):
        trees = {folder: [path.removeprefix(f"{folder}/") for path in storage.walk(folder)]}
    elif Path(folder, "HEAD").is_file() and Path(folder, "objects").is_dir():
        raise UserError(f"{folder} is a bare repository; name a clone of it")
    else:
        trees = {folder: []}
        for parent, folders, names in os.walk(folder):
            if _is_repository(parent):
                listed = git(parent, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
                trees[parent], folders[:] = sorted(set(listed.split("\0"))), []
            else:
                folders[:] = sorted(name for name in folders if not name.startswith("."))
                trees[folder] += (f"{parent}/{name}"[len(folder) + 1 :] for name in sorted(names))
        trees = {root: [p for p in paths if _is_within(root, p)] for root, paths in trees.items()}
    return {root: [p for p in paths if "/." not in f"/{p}"] for root, paths in trees.items()}


def _is_within(root: str, path: str) -> bool:
    file = Path(root, path)
    return file.is_file() and file.resolve() == Path(root).resolve() / path


def _files(root: str, paths: list[str], with_commits: bool) -> Iterator[InputFile]:
    repository = name_below("", root).rpartition("/")[2]
    licenses: dict[str, set[str]] = {}
    for file in map(PurePosixPath, paths):
        if LICENSE_FILE.fullmatch(file.name) and kinds.language_of(file.name) in _NO_PROGRAMS:
            with storage.open_read(f"{root}/{file}") as data:
                name = license_of_text(data.read(MAX_LICENSE_BYTES).decode(errors="replace"))
            licenses.setdefault(str(file.parent), set()).add(name or "NOASSERTION")

    @cache
    def about(folder: PurePosixPath) -> dict[str, str]:
        found = (licenses.get(str(above)) for above in (folder, *folder.parents))
        names = " AND ".join(sorted(next(filter(None, found), ())))
        return {"repository": repository} | ({"license": names} if names else {})

    marks, dated = (_marks(root, paths), _last_date(root)) if _is_repository(root) else ({}, {})
    for path in paths:
        shown = path.encode(errors="replace").decode()
        own = {"path": shown, **about(PurePosixPath(path).parent), **marks.get(path, {}), **dated}
        yield InputFile(f"{root}/{path}", 0, "", f"{repository}/{shown}", "source", own)
    if with_commits and _is_repository(root):
        yield from history(root, about(PurePosixPath()))


def _last_date(root: str) -> dict[str, str]:
    """A file is as new as the last commit, so in dedup it outlives the commit that added it."""
    found = git(root, "rev-list", "--ignore-missing", "--timestamp", "-1", "HEAD", "--").split()
    return {"date": found[0]} if found else {}


def _marks(root: str, paths: list[str]) -> dict[str, dict[str, str]]:
    """What the project's `.gitattributes` says was not written for it."""
    given = "".join(f"{path}\0" for path in paths)
    words = git(root, "check-attr", "-z", "--stdin", *_MARKS, given=given).split("\0")
    triples = zip(words[::3], words[1::3], words[2::3], strict=False)
    return {
        path: {"marked": mark.removeprefix("linguist-")}
        for path, mark, value in triples
        if value in ("set", "true")
    }


def read_source(file: InputFile, data: IO[bytes], max_bytes: int) -> Record:
    fields: dict[str, str | None] = dict(file.about)
    marked, path = fields.pop("marked", None), file.about["path"]
    removal = Removal(marked, ".gitattributes") if marked else kinds.by_path(path)
    text = removal or _text(data, file.size, max_bytes)
    if isinstance(text, str):
        fields["programming_language"] = kinds.language_of(path, text)
        fields["license"] = declared_license(text) or fields.get("license")
    return Record(0, text, date=fields.pop("date", None), fields=fields, known={"domain": "code"})


def _text(data: IO[bytes], size: int, max_bytes: int) -> str | Removal:
    content = data.read(max_bytes)
    if b"\0" in content or content.startswith(b"%PDF-"):
        return Removal("binary")
    if size > max_bytes:
        return too_large(size, max_bytes)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeError as error:
        return Removal("not_utf8", str(error))
    return kinds.by_text(text) or text
