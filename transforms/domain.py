"""Sorts documents into general text, code and math."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from classifiers import fasttext_model, transformer_model
from classifiers.files import model_file, model_folder
from classifiers.panel.model import Head
from classifiers.scoring import Model
from crawlmill.errors import UserError
from transforms.document import Document, Text
from transforms.fields import FileName, Languages, Share
from transforms.stage import Filter, Removal

SPECIAL = ("code", "math")
MIN_SIGN_SHARE = 0.01
"""Preformatted text with fewer of the signs of code is a poem, a table or a mail."""
MIN_FORMULA_CHARS = 20
_CODE_SIGNS = b"(){}[]<>=;_$#/\\"


def marked_shares(body: Text) -> dict[str, float]:
    """The share of the characters that is code, and the share that is formulas."""
    if not body.spans:
        return dict.fromkeys(SPECIAL, 0.0)
    code = "".join(body.string[s.start : s.end] for s in body.spans if s.kind == "code")
    math = sum(s.end - s.start for s in body.spans if s.kind == "math")
    signs = len(encoded := code.encode()) - len(encoded.translate(None, _CODE_SIGNS))
    return {
        "code": len(code) * (signs >= MIN_SIGN_SHARE * len(code)) / len(body.string),
        "math": math * (math >= MIN_FORMULA_CHARS) / len(body.string),
    }


class Domain(Filter):
    """Tags each document as `general`, `code` or `math`. It removes nothing.

    The evidence adds up: marked code and formulas in any language, and a model's view of the words.
    """

    min_code_share: Share = Field(0.15, gt=0, description="Share of code that decides alone.")
    min_math_share: Share = Field(0.05, gt=0, description="The same for formulas.")
    min_probability: Share = Field(0.6, gt=0, description="The same for the model's probability.")
    model: FileName | None = Field(None, description="A fastText model, in place of ours.")
    transformer: FileName | None = Field(
        None, description="A transformers classifier, to use in place of the fastText model."
    )
    languages: Languages = Field(
        ("en",), description="Those that the model was trained for, if its files do not say."
    )

    def _model(self) -> Model:
        if self.transformer:
            return transformer_model.load(model_folder(self.transformer))
        return fasttext_model.load(model_file(self.model)) if self.model else Head("domain")

    def model_files(self) -> list[Path]:
        model = self._model()
        if not set(SPECIAL) & set(model.labels):
            labels = ", ".join(model.labels[:20])
            raise UserError(f"domain: the model needs a label `code` or `math`, but has {labels}")
        return model.files

    def check_batch(self, documents: Sequence[Document]) -> list[Removal | None]:
        model = self._model()
        is_known = [d.language in (model.languages or self.languages) for d in documents]
        texts = [d.text for d, known in zip(documents, is_known, strict=True) if known]
        outputs = iter(model.outputs(texts))
        for document, known in zip(documents, is_known, strict=True):
            found = self._domain(document.body, next(outputs) if known else {})
            if document.domain == "general" or self.model or self.transformer:
                document.domain = found  # else a corpus brought its tag
        return [None] * len(documents)

    def _domain(self, body: Text, probabilities: dict[str, float]) -> str:
        shares = marked_shares(body)
        enough = {"code": self.min_code_share, "math": self.min_math_share}
        evidence = {
            name: shares[name] / enough[name] + probabilities.get(name, 0) / self.min_probability
            for name in SPECIAL
        }
        best = max(SPECIAL, key=evidence.__getitem__)
        return best if evidence[best] >= 1 else "general"
