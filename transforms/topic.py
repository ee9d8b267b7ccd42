"""Topics, for the data mix."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from classifiers import fasttext_model
from classifiers.files import SHIPPED, model_file
from classifiers.scoring import Model, best_labels
from crawlmill.errors import UserError
from transforms.document import Document
from transforms.fields import FileName, Languages, Names
from transforms.stage import Filter, Removal


class Topic(Filter):
    """Tags each document in a language that the model knows with its likeliest topic."""

    model: FileName | None = Field(None, description="A fastText model; by default ours.")
    languages: Languages = Field(
        ("en",), description="Those that the model was trained for, if its file does not say."
    )
    remove: Names = Field((), description="Topics to remove. To thin one out, use the data mix.")

    def _model(self) -> Model:
        return fasttext_model.load(model_file(self.model) if self.model else SHIPPED / "topic.bin")

    def model_files(self) -> list[Path]:
        labels = sorted(label.lower() for label in self._model().labels)
        if unknown := sorted(set(self.remove) - set(labels)):
            raise UserError(
                f"topic.remove: no topic {unknown[0]!r}; choose from {', '.join(labels)}"
            )
        return self._model().files

    def check_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        model = self._model()
        known = [d for d in documents if d.language in (model.languages or self.languages)]
        found = best_labels(model, [document.text for document in known])
        for document, (topic, _) in zip(known, found, strict=True):
            document.topic = topic or None
        return super().check_batch(documents)

    def check(self, document: Document) -> Removal | None:
        is_unwanted = (document.topic or "").lower() in self.remove
        return Removal("unwanted_topic", document.topic) if is_unwanted else None
