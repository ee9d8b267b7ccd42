"""What all stages share: typed settings, and a reason for every removal."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from crawlmill.errors import UserError
from transforms.document import Document
from transforms.verdicts import Measure, Removal

__all__ = ["Filter", "Measure", "Removal", "Screen", "Settings", "Stage", "contained"]

Result = TypeVar("Result")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Stage(Settings):
    """A stage's fields are its section of the recipe.

    It acts as a `Screen`, a `Filter` or a `transforms.corpus.exchange.CorpusStage`, or as several.
    """

    enabled: bool = Field(True, description="Whether the stage runs.")

    def model_files(self) -> list[Path]:
        """The files that decide this stage's results. Raises `UserError` if one is unusable."""
        return []

    def refine_settings(self) -> set[str]:
        """Settings that only the refine phase reads, so that changing one redoes no other."""
        return set()


class Screen(Stage):
    """A stage that turns a page away by its URL, before any time goes into its text."""

    def screen(self, url: str) -> Removal | None:
        raise NotImplementedError


class Filter(Stage):
    """A stage that needs one document at a time. It may edit the document, or remove it.

    Override the narrowest method that will do: `measure`, `check` or `check_batch`.
    """

    phase: ClassVar[Literal["extract", "refine"]] = "refine"
    """Filters of the extract phase run before any text is stored."""

    def measure(self, document: Document) -> Iterator[Measure]:
        """The first measure that is out of bounds removes the document."""
        raise NotImplementedError

    def check(self, document: Document) -> Removal | None:
        return document.judge(self.measure(document))

    def check_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        return [contained(self.check, document) for document in documents]


def contained(function: Callable[..., Result], *arguments: object) -> Result | Removal:
    """Calls a function on one document, whose failure must not stop the job.

    Errors of the machine or the set-up do stop it, since they would take every document.
    """
    try:
        return function(*arguments)
    except (UserError, OSError, ImportError, MemoryError, NotImplementedError):
        raise
    except Exception as error:
        return Removal("error", f"{type(error).__name__}: {error}")
