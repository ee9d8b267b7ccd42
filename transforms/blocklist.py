"""Whole sites: those that a list names, and those whose pages are mostly adult or personal data."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, field_validator

from transforms.corpus import totals
from transforms.corpus.exchange import (
    VERDICTS,
    CorpusStage,
    Partition,
    Step,
    column,
    distinct,
    where,
)
from transforms.dirty_words import MAX_SHARE, MIN_DIFFERENT, dirty_share, dirty_word_files
from transforms.document import Document
from transforms.fields import FileNames, Names, Share
from transforms.lists import domain_lists
from transforms.lists.sites import host_and_path, site_of
from transforms.pii import DENSE, ITEMS
from transforms.stage import Measure, Phase, Removal, Screen
from transforms.text.hashing import hash_text

ADULT_DOMAINS = (".adult", ".porn", ".sex", ".xxx")
UNSAFE = "unsafe"
"""The note by which another stage makes a page count against its site."""
PROFILE_ITEMS = 2
"""On a site that is dense with personal data, the pages with this many items go too."""
MAX_LABELS = 10
_PATH_BREAK = re.compile(r"[/?&]|$")


class Blocklist(Screen, CorpusStage):
    """Removes listed domains with their subdomains, and sites of mostly adult or PII pages."""

    counts_removed = True

    lists: FileNames = Field(
        (), description="UT1 archives or folders, hosts files, or files of one domain a line."
    )
    categories: Names = Field(
        ("adult", "porn", "malware", "phishing"),
        description="The categories to take from a UT1 list that has several.",
    )
    domains: Names = Field(
        (), description=f"Domains to block, besides the lists and {', '.join(ADULT_DOMAINS)}."
    )
    allow: Names = Field((), description="Domains that this stage never removes.")
    max_site_share: Share = Field(
        0.5, description="Share of a site's pages that may be adult, or dense with PII; 1 for all."
    )
    min_site_pages: int = Field(5, ge=1, description="Fewest pages by which a site is judged.")
    adult_words: FileNames = Field(
        (), description="Word lists to add to ours for telling adult pages, as in `dirty_words`."
    )

    @field_validator("domains", "allow")
    @classmethod
    def _readable(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        entries = []
        for name in names:
            if not (entry := domain_lists.parse_entry(name)):
                raise ValueError(f"{name!r} is not a domain such as example.com or .xxx")
            entries.append(entry if "." in entry else f".{entry}")
        return tuple(entries)

    def as_of(self, phase: Phase) -> Self:
        fixed: dict[str, dict[str, Any]] = {
            "extract": {"max_site_share": 1, "min_site_pages": 1, "adult_words": ()},
            "judge": {"max_site_share": 0, "min_site_pages": 1},
        }
        return self.model_copy(update=fixed.get(phase))

    def model_files(self) -> list[Path]:
        files = dirty_word_files(self.adult_words) if self.needs_corpus() else []
        for name in self.lists:
            domain_lists.load(name, self.categories)
            files += domain_lists.source_files(name, self.categories)
        return files

    def screen(self, url: str) -> Removal | None:
        host, path = host_and_path(url)
        entries = _covering_entries(host, path if self.lists or self.domains or self.allow else "")
        if _first_of(entries, self.allow):
            return None
        if listed := _first_of(entries, self.domains + ADULT_DOMAINS):
            return Removal("listed_domain", listed)
        for name in self.lists:
            known = domain_lists.load(name, self.categories)
            hashes = np.array(list(map(domain_lists.entry_hash, entries)), np.uint64)
            is_known = known.take(known.searchsorted(hashes), mode="clip") == hashes
            if is_known.any():
                return Removal("listed_domain", entries[is_known.argmax()])
        return None

    def needs_corpus(self) -> bool:
        return self.max_site_share < 1

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        sites = list(map(self._site, documents))
        is_adult = [
            bool(site) and self._is_adult(d) for site, d in zip(sites, documents, strict=True)
        ]
        has_items = [d.notes.get(ITEMS, 0) >= PROFILE_ITEMS for d in documents]
        return {
            "site": pa.array([hash_text(site) if site else 0 for site in sites], pa.uint64()),
            "page": pa.array([hash_text(d.url or "") for d in documents], pa.uint64()),
            "is_adult": pa.array(is_adult, pa.bool_()),
            "is_personal": pa.array([DENSE in d.notes for d in documents], pa.bool_()),
            "is_profile": pa.array(has_items, pa.bool_()),
        }

    def steps(self, input_bytes: int) -> list[Step]:
        return [send_pages, count_pages, totals.answer, self.mark_sites]

    def mark_sites(self, partition: Partition) -> None:
        documents = _with_site(partition.documents("site", "is_profile"))
        counts = totals.Totals(partition)[column(documents, "site")]
        shares = counts[:, 1:] / np.maximum(counts[:, :1], 1)
        shares[:, 1] *= column(documents, "is_profile")  # a staff list says nothing of a lecture
        verdicts = {
            "ref": documents["ref"],
            "removed": shares.max(axis=1) > self.max_site_share,
            "adult_site": shares[:, 0],
            "pii_site": shares[:, 1],
        }
        is_judged = (counts[:, 0] >= self.min_site_pages) & shares.any(axis=1)
        partition.keep(VERDICTS, pa.table(verdicts).filter(pa.array(is_judged)))

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        reasons = ("adult_site", "pii_site")
        limit = self.max_site_share
        removal = document.judge(Measure(r, verdict[r], maximum=limit) for r in reasons)
        return removal and removal._replace(is_private=verdict["pii_site"] > limit)

    def _is_adult(self, document: Document) -> bool:
        if UNSAFE in document.notes:
            return True
        return dirty_share(document, self.adult_words, MIN_DIFFERENT) > MAX_SHARE

    def _site(self, document: Document) -> str | None:
        host, path = host_and_path(document.url or "")
        if self.allow and _first_of(_covering_entries(host, path), self.allow):
            return None
        return None if path.startswith("/~") else site_of(host)


def _covering_entries(host: str, path: str) -> list[str]:
    """Each entry that would block the URL: its domains, alone and with the starts of its path."""
    labels = host.split(".")[-MAX_LABELS:]
    domains = [".".join(labels[i:]) for i in reversed(range(len(labels)))] if host else []
    ends = [match.start() for match in _PATH_BREAK.finditer(path, 1)][:MAX_LABELS]
    return domains + [domain + path[:end] for domain in domains[1:] for end in ends if end]


def _first_of(entries: list[str], names: tuple[str, ...]) -> str | None:
    return next((entry for entry in entries if entry in names or f".{entry}" in names), None)


def _with_site(documents: pa.Table) -> pa.Table:
    return where(documents, column(documents, "site") != 0)


def send_pages(partition: Partition) -> None:
    """A page that was captured many times counts once."""
    names = ["site", "page", "is_adult", "is_personal"]
    pages = pa.concat_tables(
        [partition.documents(*names).select(names), partition.keys.judged_out(names)]
    )
    pages = distinct(_with_site(pages))
    partition.send("pages", pages, partition.owner(column(pages, "page")))


def count_pages(partition: Partition) -> None:
    flags = [("is_adult", "max"), ("is_personal", "max")]
    pages = (
        partition.received("pages").group_by(["site", "page"], use_threads=False).aggregate(flags)
    )
    own = np.unique(
        column(_with_site(partition.documents("site")), "site")
    )  # offered with no counts, to learn theirs
    counts = np.zeros((len(pages) + len(own), 3), np.int64)
    counts[: len(pages)] = np.column_stack(
        [np.ones(len(pages)), column(pages, "is_adult_max"), column(pages, "is_personal_max")]
    )
    totals.offer(partition, np.append(column(pages, "site"), own), counts)
