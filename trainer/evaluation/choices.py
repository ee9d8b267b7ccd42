"""Multiple choice, scored the way lm-eval scores it: the likeliest continuation wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from crawlmill.errors import UserError
from crawlmill.rows import read_records
from trainer.data.packing import Piece
from trainer.evaluation.scoring import Scorer
from trainer.tokenizer.codec import Tokenizer


class Question(BaseModel):
    context: str
    choices: Annotated[list[Annotated[str, Field(pattern=r"\S")]], Field(min_length=2)]
    answer: int

    @model_validator(mode="after")
    def _answer_is_a_choice(self) -> Self:
        if not 0 <= self.answer < len(self.choices):
            raise ValueError(f"answer must count from 0 to {len(self.choices) - 1}")
        return self


@dataclass(frozen=True)
class ChoiceScore:
    questions: int
    accuracy: float
    accuracy_norm: float  # with each choice's likelihood divided by its characters
    answer_nll: float  # of the right choice, in nats a character


def read_questions(path: Path) -> list[Question]:
    """Reads JSON lines of `context`, `choices` and `answer`: plain, .gz or .xz."""
    questions = list(read_records(path, Question))
    if not questions:
        raise UserError(f"{path} holds no questions")
    return questions


def question_sets(paths: Sequence[Path]) -> dict[str, list[Question]]:
    names = [path.name.partition(".")[0] for path in paths]
    if len(set(names)) < len(names):
        raise UserError("two files of questions have the same name; rename one")
    return dict(zip(names, map(read_questions, paths), strict=True))


def choice_losses(
    scorer: Scorer, tokenizer: Tokenizer, questions: Sequence[Question], length: int
) -> list[np.ndarray]:
    """For each question, the negative log-likelihood of each choice."""
    pieces = []
    for question in questions:
        # White space at the end of the context belongs to the choice's first token.
        texts = [question.context.rstrip(), *(question.context + c for c in question.choices)]
        context, *wholes = tokenizer.encode_batch(texts)
        for whole in wholes:
            shared = min(len(context), len(whole) - 1)  # a choice may fuse into the last token
            tokens = np.concatenate([[tokenizer.bos], context[:shared], whole[shared:]])
            pieces.append(Piece.of(tokens[-length - 1 :], min(len(whole) - shared, length)))
    ends = np.cumsum([len(question.choices) for question in questions])
    return np.split(scorer(pieces).nll, ends[:-1])


def score_choices(questions: Sequence[Question], losses: Sequence[np.ndarray]) -> ChoiceScore:
    return ChoiceScore(len(questions), *choice_results(questions, losses).mean(axis=0).tolist())


def choice_results(questions: Sequence[Question], losses: Sequence[np.ndarray]) -> np.ndarray:
    """A row for each question, with the three measures of `ChoiceScore`."""
    rows = []
    for question, nll in zip(questions, losses, strict=True):
        normalised = nll / [len(choice.removeprefix(" ")) for choice in question.choices]
        right = question.answer
        rows.append((nll.argmin() == right, normalised.argmin() == right, normalised[right]))
    return np.array(rows, float)
