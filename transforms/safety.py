"""Pornography and the promotion of gambling."""

from collections.abc import Iterator
from math import log
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from classifiers.panel import model
from transforms.blocklist import UNSAFE
from transforms.dirty_words import dirty_hits, dirty_word_files
from transforms.document import Document
from transforms.fields import Share
from transforms.lists.sites import host_and_path
from transforms.stage import Filter, Measure, Removal


class Weights(NamedTuple):
    """In log odds, beside the model's own. Most come from a regression on unseen texts."""

    host: float
    """For each log odds of the name, which can tip a doubtful text but condemns no plain one."""
    junk: float
    """The same for the chance of junk: who sells these things seldom writes well."""
    least_junk: float
    """A lower chance counts as this. A casino can afford a copywriter."""
    reporting: float
    """For a format that speaks of a subject without selling it."""
    listed_word: float = 0
    """For each of the first two. One alone may only name the subject."""
    plain_host: float = 0
    """For a name that speaks against it. Video games have most of a casino's words."""


WEIGHTS = {
    "adult": Weights(host=1.4, junk=0.55, least_junk=0.02, reporting=-0.5, listed_word=0.8),
    "gambling": Weights(host=2, junk=0.5, least_junk=0.2, reporting=-1, plain_host=-1),
}
MAX_HOST, MAX_JUNK = 2.5, 0.88


def _chances(document: Document) -> Iterator[tuple[str, float]]:
    panel, (host, _) = model.shipped(), host_and_path(document.url or "")
    opinion, names = panel.opinion(document.text), panel.host_log_odds(host)
    for kind, weights in WEIGHTS.items():
        if not (chance := opinion["safety"][kind]):
            yield kind, chance
            continue
        junk = min(max(opinion["junk"]["junk"], weights.least_junk), MAX_JUNK)
        evidence = (
            weights.host * min(max(names[kind], 0), MAX_HOST)
            + weights.plain_host * bool(host and names[kind] < 0)
            + weights.junk * log(junk / (1 - junk))
            + weights.reporting * sum(opinion["format"][name] for name in model.REPORTING)
        )
        if weights.listed_word:
            evidence += weights.listed_word * min(dirty_hits(document, ()).different, 2)
        yield kind, model.raised(chance, evidence)


class Safety(Filter):
    """Removes pornography and gambling promotion in any language, by the text and the host's name.

    What it removes counts against the site in `blocklist`.
    """

    max_adult: Share = Field(0.5, description="Greatest score for pornography; 1 keeps it all.")
    max_gambling: Share = Field(0.5, description="The same for gambling.")

    def model_files(self) -> list[Path]:
        return [model.FILE, *dirty_word_files(())]

    def measure(self, document: Document) -> Iterator[Measure]:
        limits = {"adult": self.max_adult, "gambling": self.max_gambling}
        return (Measure(kind, chance, maximum=limits[kind]) for kind, chance in _chances(document))

    def check(self, document: Document) -> Removal | None:
        if removal := super().check(document):
            document.notes[UNSAFE] = 1
        return removal
