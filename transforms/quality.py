"""Model-based quality: a quick model, and then a transformer on what that lets through."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import inf
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field, model_validator

from classifiers import fasttext_model, transformer_model
from classifiers.files import model_file, model_folder
from classifiers.panel.model import Head
from classifiers.scoring import Model, label_values, scores
from crawlmill.errors import UserError
from transforms.corpus import ranks, totals
from transforms.corpus.exchange import VERDICTS, CorpusStage, Partition, Step, column
from transforms.document import Document
from transforms.fields import OTHERS, ByLanguage, FileName, Languages, Share, for_language
from transforms.junk import junk_chance
from transforms.stage import Filter, Measure, Phase, Removal
from transforms.text.hashing import Hashes, hash_texts

SHIPPED_MIN_SCORE, DOUBT = 0.5, 0.3
"""A help page teaches little but is sound, so by default a text must also look a bit like junk."""
_FAST, _DEEP = "quality_fasttext", "quality_transformer"
_RANK, _GROUP = "quality_rank", "quality_group"


@cache
def _quick(name: str | None) -> Model:
    return fasttext_model.load(model_file(name)) if name else Head("quality")


@cache
def _transformer(name: str) -> Model:
    return transformer_model.load(model_folder(name))


class Quality(CorpusStage, Filter):
    """Scores documents, and removes those under a threshold or outside the top share.

    A model judges only the languages that it was trained for.
    """

    follows_dedup = True

    model: FileName | None = Field(None, description="A fastText model, in place of ours.")
    label: str | None = Field(None, description="Its label of good text, unless they are numbers.")
    min_score: ByLanguage[float] = Field(
        {},
        description=f"Its least score, by language. By default {SHIPPED_MIN_SCORE} for ours, "
        f"on text with a chance over {DOUBT} of being junk; none with `keep_top`.",
    )
    transformer: FileName | None = Field(None, description="A transformers classifier, to follow.")
    transformer_label: str | None = Field(None, description="The same as `label`, for that model.")
    transformer_min_score: ByLanguage[float] = Field({}, description="Its least score.")
    keep_top: ByLanguage[Share] = Field(
        {},
        description="Share of each language and domain to keep, such as `10%`. Unscored text goes.",
    )
    languages: Languages = Field(
        ("en",), description="Those that a model was trained for, if its files do not say."
    )
    judge_code_and_math: bool = Field(
        False, description="Whether code and math must reach the least scores too."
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

    def as_of(self, phase: Phase) -> Self:
        shares = {OTHERS: 1.0} if self.keep_top else {}
        return self if phase == "write" else self.model_copy(update={"keep_top": shares})

    def needs_corpus(self) -> bool:
        return bool(self.keep_top)

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        last, model, _ = self._models()[-1]
        # What the first turned away ranks last. A language that only it knows is ranked by it.
        values = [
            d.notes.get(last, -inf) if self._knows(model, d) else d.notes.get(_FAST)
            for d in documents
        ]
        groups = hash_texts(f"{d.language} {d.domain}" for d in documents)
        return {_RANK: pa.array(values, pa.float32()), _GROUP: pa.array(groups, pa.uint64())}

    def steps(self, input_bytes: int) -> list[Step]:
        return [count_scores, totals.answer, rank]

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        most = for_language(self.keep_top, document.language, 1.0)
        if verdict[_RANK] is None:
            return Removal("not_scored") if most < 1 else None
        return document.judge([Measure("not_in_top_share", verdict[_RANK], maximum=most)])

    def check_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        """A row of a corpus keeps its score, of whatever scale, unless a model is named."""
        self._score(documents)
        for document in documents:
            if document.quality_score is None or self.model or self.transformer:
                document.quality_score = document.notes.get(_DEEP, document.notes.get(_FAST))
        return super().check_batch(documents)

    def measure(self, document: Document) -> Iterator[Measure]:
        notes, language = document.notes, document.language
        if document.domain != "general" and not self.judge_code_and_math:
            return
        if _FAST in notes:
            yield Measure("low_quality", notes[_FAST], minimum=self._min_score(document))
        if _DEEP in notes:
            least = for_language(self.transformer_min_score, language, -inf)
            yield Measure("low_transformer_score", notes[_DEEP], minimum=least)

    def _models(self) -> list[tuple[str, Model, str | None]]:
        models = [(_FAST, _quick(self.model), self.label)]
        if self.transformer:
            models.append((_DEEP, _transformer(self.transformer), self.transformer_label))
        return models

    def _min_score(self, document: Document) -> float:
        is_doubted = not (self.model or self.keep_top) and junk_chance(document) > DOUBT
        usual = SHIPPED_MIN_SCORE if is_doubted else -inf
        return for_language(self.min_score, document.language, usual)

    def _score(self, documents: Sequence[Document]) -> None:
        for note, model, label in self._models():
            chosen = [d for d in documents if self._knows(model, d)]
            if note == _DEEP:
                chosen = [d for d in chosen if d.notes.get(_FAST, inf) >= self._min_score(d)]
            values = np.array(scores(model, [d.text for d in chosen], label), np.float32)
            for document, value in zip(chosen, values.tolist(), strict=True):
                document.notes[note] = value

    def _knows(self, model: Model, document: Document) -> bool:
        return document.language in (model.languages or self.languages)


def _scored(documents: pa.Table) -> tuple[Hashes, NDArray[np.floating]]:
    scored = documents.filter(documents[_RANK].is_valid())
    return column(scored, _GROUP), column(scored, _RANK)


def count_scores(partition: Partition) -> None:
    ranks.offer_scores(partition, *_scored(partition.documents(_GROUP, _RANK)))


def rank(partition: Partition) -> None:
    documents = partition.documents(_GROUP, _RANK)
    is_scored, shares = documents[_RANK].is_valid().to_numpy(), np.zeros(len(documents))
    shares[is_scored] = ranks.top_shares(partition, *_scored(documents))
    verdicts = {"ref": documents["ref"], _RANK: pa.array(shares, mask=~is_scored)}
    partition.keep(VERDICTS, pa.table(verdicts | {"removed": np.zeros(len(shares), bool)}))
