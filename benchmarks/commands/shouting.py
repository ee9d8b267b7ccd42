"""The filter of docs/extending.md."""

from collections.abc import Iterator

from transforms.document import Document
from transforms.stage import Filter, Measure


class Shouting(Filter):
    def measure(self, document: Document) -> Iterator[Measure]:
        letters = [c for c in document.body.prose if c.isalpha()]
        share = sum(map(str.isupper, letters)) / max(len(letters), 1)
        yield Measure("too_many_capitals", share, maximum=0.3)
