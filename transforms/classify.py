"""Any fastText or Hugging Face classifier, as a stage that fills a column of its own."""

from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from classifiers.scoring import best_labels, label_values, load_model, scores
from crawlmill.errors import UserError
from transforms.document import Document
from transforms.fields import ByLanguage, FileName, Languages, for_language
from transforms.stage import Filter, Measure, Removal


class Classify(Filter):
    """Writes a model's score or likeliest label to a column, and removes only by a threshold."""

    model: FileName = Field(description="A fastText file or a transformers classifier.")
    column: str = Field(description="The column to fill.")
    writes: Literal["score", "label"] = Field("score", description="What goes in it.")
    label: str | None = Field(None, description="The label to score, unless they are numbers.")
    min_score: ByLanguage[float] = Field({}, description="Least score, by language.")
    max_score: ByLanguage[float] = Field({}, description="Greatest score, by language.")
    languages: Languages = Field(
        (), description="Those to judge. By default those that the model's files name, or all."
    )

    @model_validator(mode="after")
    def _scores_if_asked(self) -> Self:
        if self.writes == "label" and (self.label or self.min_score or self.max_score):
            raise ValueError("label, min_score and max_score need `writes: score`")
        return self

    def columns(self) -> dict[str, object]:
        return {self.column: float if self.writes == "score" else str}

    def model_files(self) -> list[Path]:
        model = load_model(self.model)
        if self.writes == "score":
            try:
                label_values(model, self.label)
            except UserError as error:
                raise UserError(f"the column {self.column}: {error}") from None
        return model.files

    def check_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        model = load_model(self.model)
        languages = self.languages or model.languages
        known = [d for d in documents if not languages or d.language in languages]
        texts = [document.text for document in known]
        values: Sequence[float | str] = (
            scores(model, texts, self.label)
            if self.writes == "score"
            else [label for label, _ in best_labels(model, texts)]
        )
        for document, value in zip(known, values, strict=True):
            document.columns[self.column] = value
        return super().check_batch(documents)

    def measure(self, document: Document) -> Iterator[Measure]:
        if isinstance(score := document.columns.get(self.column), float):
            least = for_language(self.min_score, document.language, -inf)
            most = for_language(self.max_score, document.language, inf)
            yield Measure("score_out_of_bounds", score, least, most)
