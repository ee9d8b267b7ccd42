"""What each kind of classifier learns from, how it is trained, and how it is asked."""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from classifiers.examples import Example
from classifiers.language_id import FILE, identify, load, training_views
from classifiers.languages import UNDETERMINED, language_code
from classifiers.scoring import as_number
from classifiers.train_fasttext import Hyperparameters
from crawlmill.errors import UserError

DOMAINS = ("general", "code", "math")
MIN_LANGUAGE_SHARE = 0.1
MIN_LANGUAGE_TEXTS = 500

LANGUAGE = Hyperparameters(
    dim=48,
    epochs=8,
    learning_rate=1.5,
    char_ngrams=(1, 4),
    word_ngrams=1,
    min_count=8,
    buckets=1_000_000,
    kept_rows=300_000,
)


@dataclass(frozen=True)
class Task:
    label_column: str
    label: Callable[[str], str]
    """A label's one spelling."""
    regression: bool = False
    penalty: float = 0.05
    """On the squared weights of a fastText model of words."""


def _score(label: str) -> str:
    number = {"true": 1.0, "false": 0.0}.get(label.lower(), as_number(label))
    if number is None:
        raise UserError(f"the score {label!r} is not a number such as 2.5")
    return str(number)


def _domain(label: str) -> str:
    if label.lower() not in DOMAINS:
        raise UserError(f"the domain {label!r} is none of {', '.join(DOMAINS)}")
    return label.lower()


def _name(label: str) -> str:
    return re.sub(r"[\s\0-]+", "_", label.lower())


TASKS = {
    "language": Task("language", language_code),
    "quality": Task("score", _score, regression=True, penalty=0.1),
    "domain": Task("domain", _domain),
    "topic": Task("topic", _name),
}


def language_views(examples: Sequence[Example], seed: int) -> list[Example]:
    rng = random.Random(seed)
    return [Example(view, e.label) for e in examples for view in training_views(e.text, rng)]


def merge_domains(examples: Sequence[Example]) -> list[Example]:
    """The code rubric calls math `general`, and the math rubric code: the specific label wins."""
    specific = {e.text for e in examples if e.label != "general"}
    return [e for e in dict.fromkeys(examples) if e.label != "general" or e.text not in specific]


def main_languages(examples: Sequence[Example]) -> list[str]:
    """The languages of which there are enough examples for a model to judge them."""
    model = load(FILE)
    counts = Counter(code for code, _ in identify(model, [e.text for e in examples]))
    least = min(MIN_LANGUAGE_SHARE * len(examples), MIN_LANGUAGE_TEXTS, max(counts.values()))
    return sorted(code for code, n in counts.items() if n >= least and code != UNDETERMINED)
