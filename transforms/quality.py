"""Model-based quality: a fastText model, and then a transformer on what that lets through."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import inf
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from classifiers import fasttext_model, transformer_model
from classifiers.files import SHIPPED, model_file, model_folder
from classifiers.scoring import Model, label_values, scores
from crawlmill.errors import UserError
from transforms.corpus import ranks, totals
from transforms.corpus.exchange import VERDICTS, CorpusStage, Partition, Step, column
from transforms.document import Document
from transforms.fields import OTHERS, ByLanguage, FileName, Languages, Share, for_language
from transforms.stage import Filter, Measure, Removal

SHIPPED_MIN_SCORE = 0.5
_FAST, _DEEP, _RANK = "quality_fasttext", "quality_transformer", "quality_rank"


@cache
def _fasttext(name: str | None) -> Model:
    return fasttext_model.load(model_file(name) if name else SHIPPED / "quality.bin")


@cache
def _transformer(name: str) -> Model:
    return transformer_model.load(model_folder(name))


class Quality(CorpusStage, Filter):
    """Scores documents, and removes those under a threshold or outside the top share.

    A model judges only the languages that it was trained for.
    """

    model: FileName | None = Field(None, description="A fastText model; by default ours.")
    label: str | None = Field(None, description="Its label of good text, unless they are numbers.")
    min_score: ByLanguage[float] = Field(
        {},
        description="Least fastText score, by language. "
        f"By default {SHIPPED_MIN_SCORE} for the shipped model, and none with `keep_top`.",
    )
    transformer: FileName | None = Field(None, description="A transformers classifier, to follow.")
    transformer_label: str | None = Field(None, description="The same as `label`, for that model.")
    transformer_min_score: ByLanguage[float] = Field({}, description="Its least score.")
    keep_top: ByLanguage[Share] = Field(
        {}, description="Share of each language to keep, by the last model's score, such as `10%`."
    )
    languages: Languages = Field(
        ("en",), description="Those that a model was trained for, if its files do not say."
    )
    judge_code_and_math: bool = Field(
        False, description="Whether code and math can be removed too. They are always scored."
    )

    @model_validator(mode="after")
    def _has_threshold(self) -> Self:
        if self.enabled and not self.keep_top:
            if self.model and not self.min_score:
                raise ValueError("each model has its own scale, so set min_score or keep_top")
            if self.transformer and not self.transformer_min_score:
                raise ValueError("set transformer_min_score or keep_top for the transformer")
        if self.transformer_min_score and not self.transformer:
            raise ValueError("transformer_min_score needs a transformer")
        return self

    def model_files(self) -> list[Path]:
        files, known = [], {OTHERS}
        for note, model, label in self._models():
            try:
                label_values(model, label)
            except UserError as error:
                setting = "label" if note == _FAST else "transformer_label"
                raise UserError(f"quality.{setting}: {error}") from None
            files += model.files
            known.update(model.languages or self.languages)
        if other := {*self.min_score, *self.transformer_min_score, *self.keep_top} - known:
            raise UserError(f"quality: no model here was trained for {', '.join(sorted(other))}")
        return files

    def refine_settings(self) -> set[str]:
        """With a transformer, `min_score` decides which documents it ranks."""
        late = {"keep_top", "transformer_min_score", "judge_code_and_math"}
        return late if self.transformer else late | {"min_score"}

    def needs_corpus(self) -> bool:
        return bool(self.keep_top)

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        """A ranked document keeps these scores, which it gets before any line is cut."""
        self._score(documents)
        last, model, _ = self._models()[-1]
        # What fastText turned away ranks last. A language that only it knows is ranked by it.
        values = [
            d.notes.get(last, -inf) if self._knows(model, d) else d.notes.get(_FAST)
            for d in documents
        ]
        columns = {note: [d.notes.get(note) for d in documents] for note in (_FAST, _DEEP)}
        return {n: pa.array(v, pa.float32()) for n, v in (columns | {_RANK: values}).items()}

    def steps(self, input_bytes: int) -> list[Step]:
        return [count_scores, totals.answer, rank]

    def apply(self, document: Document, verdict: dict[str, Any]) -> None:
        document.notes |= {n: verdict[n] for n in (_FAST, _DEEP, _RANK) if verdict[n] is not None}

    def check_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        self._score([document for document in documents if _RANK not in document.notes])
        for document in documents:
            document.quality_score = document.notes.get(_DEEP, document.notes.get(_FAST))
        return super().check_batch(documents)

    def measure(self, document: Document) -> Iterator[Measure]:
        notes, language = document.notes, document.language
        if document.domain != "general" and not self.judge_code_and_math:
            return
        if _FAST in notes:
            yield Measure("low_quality", notes[_FAST], minimum=self._min_score(language))
        if _DEEP in notes:
            least = for_language(self.transformer_min_score, language, -inf)
            yield Measure("low_transformer_score", notes[_DEEP], minimum=least)
        if _RANK in notes:
            most = for_language(self.keep_top, language, 1.0)
            yield Measure("not_in_top_share", notes[_RANK], maximum=most)

    def _models(self) -> list[tuple[str, Model, str | None]]:
        models = [(_FAST, _fasttext(self.model), self.label)]
        if self.transformer:
            models.append((_DEEP, _transformer(self.transformer), self.transformer_label))
        return models

    def _min_score(self, language: str) -> float:
        is_plain = not (self.model or self.keep_top)
        return for_language(self.min_score, language, SHIPPED_MIN_SCORE if is_plain else -inf)

    def _score(self, documents: Sequence[Document]) -> None:
        for note, model, label in self._models():
            chosen = [d for d in documents if self._knows(model, d)]
            if note == _DEEP:
                chosen = [
                    d for d in chosen if d.notes.get(_FAST, inf) >= self._min_score(d.language)
                ]
            values = np.array(scores(model, [d.text for d in chosen], label), np.float32)
            for document, value in zip(chosen, values.tolist(), strict=True):
                document.notes[note] = value

    def _knows(self, model: Model, document: Document) -> bool:
        return document.language in (model.languages or self.languages)


def _scored(partition: Partition) -> pa.Table:
    documents = partition.documents("language", _FAST, _DEEP, _RANK)
    return documents.filter(documents[_RANK].is_valid())


def count_scores(partition: Partition) -> None:
    documents = _scored(partition)
    ranks.offer_scores(partition, column(documents, "language"), column(documents, _RANK))


def rank(partition: Partition) -> None:
    documents = _scored(partition)
    shares = ranks.top_shares(partition, column(documents, "language"), column(documents, _RANK))
    verdicts = {name: documents[name] for name in ("ref", _FAST, _DEEP)}
    partition.keep(
        VERDICTS, pa.table(verdicts | {_RANK: shares, "removed": np.zeros(len(shares), bool)})
    )
