"""What all stages share: typed settings, and a reason for every removal."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self, TypeVar

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from crawlmill.errors import UserError
from transforms.document import Document
from transforms.verdicts import Measure, Removal

__all__ = [
    "Editor",
    "Filter",
    "Measure",
    "Removal",
    "RowFilter",
    "Screen",
    "Settings",
    "Stage",
    "contained",
]

Result = TypeVar("Result")
Phase = Literal["extract", "judge", "dedup", "write"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def columns(self) -> dict[str, object]:
        """The columns that this section adds to the corpus, each with a Python or an Arrow type.

        Their values go in `Document.columns`.
        """
        return {}


class Stage(Settings):
    """A stage's fields are its section of the recipe.

    It acts as a `Screen`, `Editor`, `Filter`, `CorpusStage` or `RowFilter`, or as several.
    """

    is_judgement: ClassVar[bool] = True
    """Whether its removals are opinions on worth, which `--annotate` records and leaves undone."""

    enabled: bool = Field(True, description="Whether the stage runs.")

    @property
    def runs(self) -> bool:
        return self.enabled

    def model_files(self) -> list[Path]:
        """The files that decide this stage's results. Raises `UserError` if one is unusable."""
        return []

    def as_of(self, phase: Phase) -> Self:
        """The stage with fixed values for the settings that only later phases read.

        It names the phase's work, so that a change to such a setting redoes none of it.
        """
        return self


class Screen(Stage):
    """A stage that turns a page away by its URL, before any time goes into its text."""

    def screen(self, url: str) -> Removal | None:
        raise NotImplementedError


class Editor(Stage):
    """A stage that changes each document before any text is stored."""

    def edit(self, document: Document) -> None:
        raise NotImplementedError

    def edit_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        return [contained(self.edit, document) for document in documents]

    def scrub(self, document: Document, removal: Removal) -> Removal:
        """The same for what the ledger says of a record that leaves before `edit` has seen it."""
        return removal


class Filter(Stage):
    """A stage that needs one document at a time. It may edit the document, or remove it.

    Override the narrowest method that will do: `measure`, `check` or `check_batch`.
    """

    phase: ClassVar[Literal["extract", "judge"]] = "judge"
    """Filters judge before dedup, so that no copy goes in favour of a page that fails."""

    def measure(self, document: Document) -> Iterator[Measure]:
        """The first measure that is out of bounds removes the document."""
        raise NotImplementedError

    def check(self, document: Document) -> Removal | None:
        return document.judge(self.measure(document))

    def check_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        return [contained(self.check, document) for document in documents]


class RowFilter(Stage):
    """A stage that sees the finished rows as an Arrow table, after dedup."""

    is_judgement = False

    def check_rows(self, rows: pa.Table) -> list[Removal | None]:
        """It is also given an empty table before the job, to raise `UserError` on."""
        raise NotImplementedError


def contained(function: Callable[..., Result], *arguments: object) -> Result | Removal:
    """Calls a function on one document, whose failure must not stop the job.

    Errors of the machine or the set-up do stop it, since they would take every document.
    """
    try:
        return function(*arguments)
    except (UserError, OSError, ImportError, MemoryError, NotImplementedError):
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise  # a library in Rust panics with a class of its own, which is no `Exception`
        return Removal("error", f"{type(error).__name__}: {error}")
