"""Ruling out most rows in Arrow, since matching one in Python takes 20 µs."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.takedown.record import Record

_PLAIN_URL = r"^https?://(?:[a-z0-9-]+\.)*(?P<site>[a-z0-9-]+\.(?P<top>[a-z]+))(?:/|$)"
_TAGGED = "redacted-"


class Near:
    def __init__(self, sites: Record, ids: Iterable[str]) -> None:
        hosts = [*sites.domains, *(page.partition("/")[0] for page in sites.urls)]
        self._endings = pa.array({".".join(host.split(".")[-2:]) for host in hosts}, pa.string())
        self._ids = pa.array(set(ids), pa.string())

    def __call__(self, rows: pa.RecordBatch) -> pa.Array:
        """False only for another id, at no URL or at a plainly spelled one of another site."""
        ids, urls = rows["id"], rows["url"]
        parts = pc.extract_regex(urls, _PLAIN_URL)
        mask = pc.and_(parts.is_null(), urls.is_valid())
        for own in (
            pc.is_in(ids, self._ids),
            *(pc.is_in(pc.struct_field(parts, name), self._endings) for name in ("site", "top")),
            *(pc.match_substring(names, _TAGGED) for names in (ids, urls)),
        ):
            mask = pc.or_(mask, own.fill_null(False))
        return mask
