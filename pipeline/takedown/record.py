"""What has been taken down from a corpus. Jobs that build on it read this, and keep those out."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Self

from pydantic import BaseModel

from crawlmill import storage
from transforms.document import Document
from transforms.lists.sites import host_and_path
from transforms.personal.redact import untagged
from transforms.stage import Filter, Removal
from transforms.url_dedup import normalise_url

TAKEDOWN = "takedown"
Place = tuple[str, int]
"""A record's id and offset, since an input's own ids may repeat."""


def record_path(out: str) -> str:
    return f"{out}/takedowns.json"


def page_of(url: str) -> str | None:
    """A URL in one spelling, whatever its scheme, its `www.` and its last slash."""
    normal = normalise_url(url if "://" in url else f"http://{url}")
    if not normal:
        return url.strip() or None
    return normal.partition("://")[2].removeprefix("www.").replace("/?", "?", 1).removesuffix("?")


class Record(BaseModel, frozen=True):
    domains: frozenset[str] = frozenset()
    urls: frozenset[str] = frozenset()
    """As `page_of` spells them."""
    ids: frozenset[tuple[str, str]] = frozenset()
    """Each with its URL, which may be empty."""
    copies: frozenset[Place] = frozenset()
    """Records that dedup removed in favour of one that was taken down."""

    @classmethod
    def of(cls, out: str) -> Self:
        path = record_path(out)
        return cls.model_validate(storage.read_json(path)) if storage.is_file(path) else cls()

    @classmethod
    def merged(cls, *records: Self) -> Self:
        rows = [dict(record) for record in records]
        return cls(**{n: frozenset().union(*(row[n] for row in rows)) for n in cls.model_fields})

    def for_other_input(self) -> Self:
        """Less the entries that could name other pages there, since ids such as `7` recur."""
        ids = frozenset((id, url) for id, url in self.ids if url)
        return self.model_copy(update={"ids": ids, "copies": frozenset()})

    def as_json(self) -> dict[str, list[object]]:
        return {name: sorted(values) for name, values in self}

    def __bool__(self) -> bool:
        return any(values for _, values in self)

    def matches(self, id: str, url: str | None, offset: int) -> Iterator[tuple[str, str]]:
        """The kind and the value of each entry that names this record."""
        if (id, url or "") in self.ids:
            yield "id", id
        if url and self.urls:
            pages = map(page_of, {url, untagged(url)})
            yield from (("url", page) for page in sorted(self.urls.intersection(pages)))
        if url and self.domains:
            labels = host_and_path(url)[0].split(".")
            domains = (".".join(labels[start:]) for start in range(len(labels)))
            yield from (("domain", domain) for domain in domains if domain in self.domains)
        if (id, offset) in self.copies:
            yield "copy", id


class Takedown(Filter):
    """Removes what the record in a job's folder names."""

    is_judgement = False

    out: str
    digest: str

    def check(self, document: Document) -> Removal | None:
        found = _loaded(self.out, self.digest).matches(document.id, document.url, document.offset)
        return next((Removal(kind, is_private=True) for kind, _ in found), None)


@lru_cache(maxsize=1)
def _loaded(out: str, digest: str) -> Record:
    return Record.of(out)
