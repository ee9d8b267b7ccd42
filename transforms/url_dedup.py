"""Keeps the newest capture of each URL."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlsplit

import numpy as np
import pyarrow as pa
import xxhash

from transforms.corpus.exchange import (
    BEST_FIRST,
    VERDICTS,
    CorpusStage,
    Partition,
    Step,
    column,
    elect,
    leaders,
)
from transforms.document import Document
from transforms.stage import Removal

# Only names that never select content: `ref`, `source` and `sid` often do.
TRACKING = re.compile(
    r"utm_\w+|pk_(campaign|kwd|source|medium)|mtm_\w+|mc_[ce]id|_ga|_gl|_hs(enc|mi)|mkt_tok"
    r"|(fb|g|d|ms|y|tt|tw)clid|[gw]braid|gclsrc|gad_source|srsltid|igshid|li_fat_id"
    r"|jsessionid|phpsessid",
    re.IGNORECASE,
)
DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}
SAME_PAGE = ["digest", "length"]
_ESCAPE = re.compile("%[0-9a-fA-F]{2}")


def normalise_url(url: str) -> str | None:
    """One spelling for the URLs of one page; None for what is no URL, such as `n/a`."""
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
    return f"{parts.scheme}://{host}{_escape(parts.path) or '/'}?{'&'.join(pairs)}"


def _escape(text: str) -> str:
    """RFC 3986's normal form: escapes in upper case, and none for unreserved characters."""

    def normal(match: re.Match[str]) -> str:
        return quote(bytes.fromhex(match[0][1:]), safe="")

    return _ESCAPE.sub(normal, quote(text, safe="%!$&'()*+,/:;=?@[]"))


class UrlDedup(CorpusStage):
    """Keeps the newest capture of each normalised URL."""

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        # 128 bits, since 64 would collide a few dozen times among 30 billion URLs.
        urls = [normalise_url(document.url or "") for document in documents]
        digests = (xxhash.xxh3_128_digest(url.encode()) if url else bytes(16) for url in urls)
        halves = np.frombuffer(b"".join(digests), "<u8")
        return {"url_high": pa.array(halves[::2]), "url_low": pa.array(halves[1::2])}

    def steps(self, input_bytes: int) -> list[Step]:
        return [send_urls, keep_newest, one_verdict_each]

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        if verdict["winner"] is None:
            return Removal("rejected_earlier")
        reason = "in_earlier_corpus" if verdict["winner_is_held"] else "older_capture"
        return Removal(reason, duplicate_of=verdict["winner"])


def send_urls(partition: Partition) -> None:
    urls = partition.with_held("url_high", "url_low", *BEST_FIRST)
    urls = urls.filter(pa.array(column(urls, "url_high") != 0))
    partition.send("urls", urls, partition.owner(column(urls, "url_high")))
    if partition.earlier:
        pages, rejected = partition.documents(*SAME_PAGE), partition.earlier.rejected(SAME_PAGE)
        partition.send("pages", pages, partition.owner(column(pages, "digest")))
        partition.send("rejected", rejected, partition.owner(column(rejected, "digest")))


def keep_newest(partition: Partition) -> None:
    verdicts = elect(partition.received("urls"), "url_high", "url_low", newer_beats_held=True)
    losers = verdicts.filter(verdicts["removed"])
    if partition.earlier:
        # Among fewer neighbours, a page that line counts or a duplicate removed could get through.
        again = partition.received("pages").join(
            partition.received("rejected"), SAME_PAGE, join_type="left semi"
        )
        refs = column(again, "ref")
        again = pa.table({"ref": refs, "removed": np.ones(len(refs), bool)})
        losers = pa.concat_tables([losers, again], promote_options="default")
    partition.send("losers", losers, partition.home(column(losers, "ref")))


def one_verdict_each(partition: Partition) -> None:
    """The one that names a winner, where a document has two."""
    losers = partition.received("losers").sort_by([("ref", "ascending"), ("winner", "ascending")])
    partition.keep(VERDICTS, losers.take(np.unique(leaders(column(losers, "ref")))))
