"""Keeps the newest capture of each URL."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from transforms.corpus.exchange import (
    BEST_FIRST,
    SAME_PAGE,
    VERDICTS,
    CorpusStage,
    Partition,
    Step,
    best_first,
    column,
    leaders,
    replacements,
    where,
)
from transforms.document import Document
from transforms.personal.redact import HIDDEN_URL, untagged
from transforms.stage import Removal

# Only names that never select content: `ref`, `source` and `sid` often do.
TRACKING = re.compile(
    r"utm_\w+|pk_(campaign|kwd|source|medium)|mtm_\w+|mc_[ce]id|_ga|_gl|_hs(enc|mi)|mkt_tok"
    r"|(fb|g|d|ms|y|tt|tw)clid|[gw]braid|gclsrc|gad_source|srsltid|igshid|li_fat_id"
    r"|jsessionid|phpsessid",
    re.IGNORECASE,
)
DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}
OWN_FRAGMENT = re.compile(r"^!|[/=\d]")
"""A route such as `#/install` or an item such as `#post-7`, as opposed to a place on the page."""
URL_KEYS = ("url_high", "url_low")
_PLAIN = re.compile(r"https?://[a-z0-9.-]*[a-z0-9]/[\w.~/-]*", re.ASCII)
"""Most URLs, which are in their normal form."""
_ESCAPE = re.compile("%[0-9a-fA-F]{2}")


def normalise_url(url: str) -> str | None:
    """One spelling for the URLs of one page; None for what is no URL, such as `n/a`."""
    if _PLAIN.fullmatch(url):
        return f"{url}?"
    try:
        parts = urlsplit(url.strip())
        host, port = (parts.hostname or "").rstrip("."), parts.port
        host = host if host.isascii() else host.encode("idna").decode()
    except ValueError:
        return None
    if not host:
        return None
    if port not in (None, DEFAULT_PORTS.get(parts.scheme)):
        host = f"[{host}]:{port}"
    pairs = [
        _escape(pair)
        for pair in parts.query.split("&")
        if pair and not TRACKING.fullmatch(pair.partition("=")[0])
    ]
    pairs.sort(key=lambda pair: pair.partition("=")[0])  # repeated names keep their order
    fragment = f"#{_escape(parts.fragment)}" if OWN_FRAGMENT.search(parts.fragment) else ""
    return f"{parts.scheme}://{host}{_escape(parts.path) or '/'}?{'&'.join(pairs)}{fragment}"


def _escape(text: str) -> str:
    """RFC 3986's normal form: escapes in upper case, and none for unreserved characters."""

    def normal(match: re.Match[str]) -> str:
        return quote(bytes.fromhex(match[0][1:]), safe="")

    return _ESCAPE.sub(normal, quote(text, safe="%!$&'()*+,/:;=?@[]"))


class UrlDedup(CorpusStage):
    """Keeps the newest capture of each normalised URL.

    Different texts that no date tells apart are different documents.
    """

    is_judgement = False
    replaces = True
    lasting_keys = (*URL_KEYS, "text_hash")

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        # 128 bits, since 64 would collide a few dozen times among 30 billion URLs.
        urls = [normalise_url(_shared_url(document)) for document in documents]
        digests = (xxhash.xxh3_128_digest(url.encode()) if url else bytes(16) for url in urls)
        texts = (document.body.utf8 for document in documents)
        halves = np.frombuffer(b"".join(digests), "<u8")
        return {
            "url_high": pa.array(halves[::2]),
            "url_low": pa.array(halves[1::2]),
            HIDDEN_URL: pa.array([int(d.notes.get(HIDDEN_URL, 0)) for d in documents], pa.int64()),
            "text_hash": pa.array(map(xxhash.xxh3_64_intdigest, texts), pa.uint64()),
        }

    def steps(self, input_bytes: int) -> list[Step]:
        return [send_pages, send_urls, keep_newest]

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        if verdict["winner"] is None:
            return Removal("rejected_earlier")
        reason = "in_earlier_corpus" if verdict["winner_ref"] < 0 else "older_capture"
        return Removal(reason, duplicate_of=verdict["winner"])


def _shared_url(document: Document) -> str:
    """Captures of a redacted URL differ in their tags, and have a note in common instead."""
    return untagged(document.url or "") if HIDDEN_URL in document.notes else document.url or ""


def send_pages(partition: Partition) -> None:
    """By their digest, so that each meets any earlier record of the very same page."""
    pages = partition.with_held(*URL_KEYS, HIDDEN_URL, "text_hash", *BEST_FIRST)
    pages = pages.drop_columns(HIDDEN_URL).append_column(HIDDEN_URL, pages[HIDDEN_URL].fill_null(0))
    if partition.keys.rejected:
        rejected = partition.keys.rejected(SAME_PAGE)
        partition.send("rejected", rejected, partition.owner(column(rejected, "digest")))
        partition.send("pages", pages, partition.owner(column(pages, "digest")))
    else:
        partition.keep("pages", pages)


def send_urls(partition: Partition) -> None:
    pages = partition.received("pages")
    is_rejected = np.zeros(len(pages), bool)
    if partition.keys.rejected:
        # Among fewer neighbours, a page that line or site counts removed could get through.
        again = pages.join(partition.received("rejected"), SAME_PAGE, join_type="left semi")
        is_rejected = np.isin(column(pages, "ref"), column(again, "ref"))
        is_rejected &= column(pages, "ref") >= 0
    rejected = where(pages, is_rejected)
    verdicts = {
        "ref": rejected["ref"],
        "removed": np.ones(len(rejected), bool),
        "winner": pa.nulls(len(rejected), pa.large_string()),
        "winner_ref": pa.nulls(len(rejected), pa.int64()),
    }
    partition.send(VERDICTS, pa.table(verdicts), partition.home(column(rejected, "ref")))
    pages = where(pages, ~is_rejected & (column(pages, "url_high") != 0))
    partition.send("urls", pages, partition.owner(column(pages, "url_high")))


def keep_newest(partition: Partition) -> None:
    keys = (*URL_KEYS, HIDDEN_URL)
    captures = best_first(partition.received("urls"), *keys, ("date", "descending"))
    newest = leaders(*(column(captures, key) for key in keys))
    dates, winners = column(captures, "date"), np.arange(len(captures))
    winners = np.where(dates < dates[newest], newest, winners)  # false where either has none
    # A corpus that stored no `text_hash` still has the digest.
    for same in (captures["digest"], pc.coalesce(captures["text_hash"], captures["digest"])):
        order = np.lexsort((same.to_numpy(), newest))
        firsts = np.empty_like(order)
        firsts[order] = order[leaders(newest[order], same.to_numpy()[order])]
        stays = winners == np.arange(len(captures))
        winners = np.where(stays, winners[firsts], winners)
        winners = winners[winners]
    verdicts = replacements(captures, winners)
    verdicts = verdicts.filter(pc.field("removed") & (pc.field("ref") >= 0))
    partition.send(VERDICTS, verdicts, partition.home(column(verdicts, "ref")))
