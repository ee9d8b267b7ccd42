"""The text of a removed page, from the work folder or else from its record in the input."""

from collections.abc import Sequence

from crawlmill import storage
from pipeline.engine.job import job_path
from pipeline.inputs.files import FileSlice, Inputs, find_inputs, records_of
from pipeline.inputs.formats import can_slice
from pipeline.inputs.record import InputFile, Slice
from pipeline.output.lookup import Row
from pipeline.output.manifest import Manifest
from pipeline.output.work_rows import work_rows
from pipeline.phases.reading import document_of
from pipeline.recipe import Recipe
from pipeline.takedown.record import TAKEDOWN, Record

PRIVATE = ("dense_with_pii", "pii_site")
_FOR_PII = "the page was removed for its personal data"


class Unavailable(Exception):
    """The message says why."""


def removed_text(out: str, manifest: Manifest, row: Row, inputs: Sequence[str]) -> str:
    if row["stage"] == TAKEDOWN or any(
        Record.of(out).matches(row["id"], row["url"], row["offset"])
    ):
        raise Unavailable("the page was taken down")
    if row["reason"] in PRIVATE or row["stage"] == "pii":
        raise Unavailable(_FOR_PII)
    if row["stage"] in ("read", "extract"):
        raise Unavailable("the record gave none")
    if stored := work_rows(out, manifest, [row], "text"):
        return stored[0]["text"]
    return _extracted_again(_source(out, row["source"], inputs), row["offset"], manifest)


def _source(out: str, name: str, inputs: Sequence[str]) -> InputFile:
    files = find_inputs(inputs).files if inputs else []
    if not inputs and storage.is_file(job_path(out)):
        files = Inputs.from_json(storage.read_json(job_path(out))).files
    for file in files:
        if name in (file.name, file.path) and storage.is_file(file.path):
            return file if file.format else find_inputs([file.path]).files[0]
    raise Unavailable(f"work/ does not have it; say where {name} is with --input")


def _extracted_again(file: InputFile, offset: int, manifest: Manifest) -> str:
    """By the job's settings. Nothing else of its recipe runs, since that may name a user's code."""
    sections = {name: manifest["recipe"][name] for name in ("read", "extract", "pii")}
    off = {name: {"enabled": False} for name in Recipe.stage_names()}
    recipe = Recipe.model_validate(off | sections)
    near = [Slice(offset, offset + 1, file.size)] if can_slice(file) and offset < file.size else []
    for part in [*near, Slice(0, file.size, file.size)]:
        piece = FileSlice(file, file.name, part)
        records = records_of(piece, recipe.read, recipe.extract.max_bytes)
        record = next((record for record in records if record.offset == offset), None)
        if record and (document := document_of(record, piece, recipe)):
            if recipe.pii.enabled:
                recipe.pii.edit(document)
                if recipe.pii.check(document):
                    raise Unavailable(_FOR_PII)
            return document.text
    raise Unavailable(f"{file.path} has no page at that offset")
