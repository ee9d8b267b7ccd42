"""Topics and formats, for the data mix."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from classifiers import fasttext_model
from classifiers.files import model_file
from classifiers.panel.model import Head
from classifiers.scoring import Model, best_labels
from crawlmill.errors import UserError
from transforms.document import Document
from transforms.fields import FileName, Languages, Names
from transforms.stage import Filter, Removal

_SETTINGS = {"topic": "remove", "format": "remove_formats"}
"""By column, the setting that names its unwanted labels."""


class Topic(Filter):
    """Tags each document in a language that the model knows with its likeliest topic and format."""

    model: FileName | None = Field(None, description="A fastText model of topics; by default ours.")
    languages: Languages = Field(
        ("en",), description="Those that the model was trained for, if its file does not say."
    )
    remove: Names = Field((), description="Topics to remove. To thin one out, use the data mix.")
    remove_formats: Names = Field((), description="The same for formats, such as `product_page`.")

    def _models(self) -> dict[str, Model]:
        topics = fasttext_model.load(model_file(self.model)) if self.model else Head("topic")
        return {"topic": topics, "format": Head("format")}

    def model_files(self) -> list[Path]:
        for column, model in self._models().items():
            labels, setting = sorted(label.lower() for label in model.labels), _SETTINGS[column]
            if unknown := sorted(set(getattr(self, setting)) - set(labels)):
                raise UserError(
                    f"topic.{setting}: no {column} {unknown[0]!r}; choose from {', '.join(labels)}"
                )
        return list(dict.fromkeys(path for m in self._models().values() for path in m.files))

    def check_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        for column, model in self._models().items():
            known = [d for d in documents if d.language in (model.languages or self.languages)]
            if not (self.model and column == "topic"):  # a row of a corpus keeps its tags
                known = [document for document in known if not getattr(document, column)]
            found = best_labels(model, [document.text for document in known])
            for document, (label, _) in zip(known, found, strict=True):
                setattr(document, column, label or None)
        return super().check_batch(documents)

    def check(self, document: Document) -> Removal | None:
        for column, setting in _SETTINGS.items():
            if (label := getattr(document, column) or "").lower() in getattr(self, setting):
                return Removal(f"unwanted_{column}", label)
        return None
