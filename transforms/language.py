"""Language identification."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from classifiers.files import model_file
from classifiers.language_id import FILE, identify, load
from classifiers.languages import UNDETERMINED, language_code
from crawlmill.errors import UserError
from transforms.document import Document
from transforms.fields import OTHERS, ByLanguage, FileName, Languages, Share, for_language
from transforms.stage import Filter, Measure, Removal

MIN_PROSE_CHARS = 20


def _telling_text(document: Document) -> str:
    """A source file has none: a guess would only keep its near-copies apart in MinHash."""
    if document.domain == "code":
        return ""
    prose = document.body.prose
    return prose if len(prose.strip()) >= MIN_PROSE_CHARS else document.text


class Language(Filter):
    """Tags each document by its prose. Switched off, it still tags, and removes nothing."""

    phase = "extract"

    model: FileName | None = Field(None, description="A fastText model; by default ours.")
    keep: Languages = Field((), description="The languages to keep; by default all.")
    min_score: ByLanguage[Share] = Field(
        {}, description="Least probability of the language: one number, or one for each language."
    )

    @property
    def runs(self) -> bool:
        return True

    @property
    def path(self) -> Path:
        return model_file(self.model) if self.model else FILE

    def model_files(self) -> list[Path]:
        if not (self.model or self.keep or self.min_score):
            return [self.path]  # nothing to check, and loading would hold up every job's start
        known = {UNDETERMINED, *map(language_code, load(self.path).labels)}
        for name, codes in (("keep", set(self.keep)), ("min_score", set(self.min_score))):
            if unknown := sorted(codes - known - {OTHERS}):
                raise UserError(f"language.{name}: the model does not know {', '.join(unknown)}")
        return [self.path]

    def check_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        """Rows of a corpus keep their tags, unless the recipe names a model."""
        untagged = [d for d in documents if self.model or not d.language_score]
        found = identify(load(self.path), list(map(_telling_text, untagged)))
        for document, (code, score) in zip(untagged, found, strict=True):
            document.language, document.language_score = code, score
        return [self.check(document) if self.enabled else None for document in documents]

    def check(self, document: Document) -> Removal | None:
        if self.keep and document.language not in self.keep:
            return Removal("other_language", document.language)
        return super().check(document)

    def measure(self, document: Document) -> Iterator[Measure]:
        least = for_language(self.min_score, document.language, 0.0)
        yield Measure("language_unsure", document.language_score, minimum=least)
