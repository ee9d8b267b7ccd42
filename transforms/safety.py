"""Pornography and the promotion of gambling."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from classifiers.panel import model
from transforms.blocklist import UNSAFE
from transforms.dirty_words import (
    MIN_DIFFERENT,
    dirty_hits,
    dirty_word_files,
    share_of,
)
from transforms.document import Document
from transforms.fields import Share
from transforms.lists.sites import host_and_path
from transforms.stage import Filter, Measure, Removal

MAX_HOST_EVIDENCE = 2.5
"""In log odds. A name can tip a doubtful text, but never condemns a plain one."""
MAX_WORD_EVIDENCE, TELLING_SHARE = 4.0, 0.008
"""The same for listed words, and the share of them that gives it. Clinical words never count."""
NO_SIGN, TELLING_NAME = -0.3, 0.5
"""English pornography seldom does without one listed word, or a name that tells."""
TWO_WORDS, TOPIC_EVIDENCE = 0.7, 2.0
"""The topic `adult` counts only beside two listed words, since sex education may get it too."""
REPORTING = ("news", "reference", "academic")
REPORTING_EVIDENCE = {"adult": 1.0, "gambling": 4.0}
"""What these formats take off, since they speak of a subject without selling it."""


def _word_evidence(document: Document, topic: float, is_named: bool) -> float:
    hits = dirty_hits(document, ())
    if hits.different < 2:
        return NO_SIGN * (document.language == "en" and not (hits.total or is_named))
    share = share_of(hits, document, MIN_DIFFERENT)
    return TWO_WORDS + TOPIC_EVIDENCE * topic + MAX_WORD_EVIDENCE * min(share / TELLING_SHARE, 1)


class Safety(Filter):
    """Removes pornography and gambling promotion in any language, by the text and the host's name.

    What it removes counts against the site in `blocklist`.
    """

    max_adult: Share = Field(0.5, description="Greatest score for pornography; 1 keeps it all.")
    max_gambling: Share = Field(0.5, description="The same for gambling.")

    def model_files(self) -> list[Path]:
        return [model.FILE, *dirty_word_files(())]

    def measure(self, document: Document) -> Iterator[Measure]:
        panel, (host, _) = model.shipped(), host_and_path(document.url or "")
        opinion = panel.opinion(document.text)
        chances, reports = opinion["safety"], sum(opinion["format"][name] for name in REPORTING)
        names = panel.host_log_odds(host)
        evidence = {
            kind: min(max(log_odds, 0), MAX_HOST_EVIDENCE) - REPORTING_EVIDENCE[kind] * reports
            for kind, log_odds in names.items()
        }
        if chances["adult"]:
            is_named = names["adult"] > TELLING_NAME
            evidence["adult"] += _word_evidence(document, opinion["topic"]["adult"], is_named)
        for kind, most in (("adult", self.max_adult), ("gambling", self.max_gambling)):
            yield Measure(kind, model.raised(chances[kind], evidence[kind]), maximum=most)

    def check(self, document: Document) -> Removal | None:
        if removal := super().check(document):
            document.notes[UNSAFE] = 1
        return removal
