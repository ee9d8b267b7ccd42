"""One page's way through a finished job."""

from collections.abc import Iterator, Sequence
from math import isfinite

from crawlmill.errors import UserError
from pipeline.output.lookup import Found, Row, Tables
from pipeline.output.manifest import Manifest, shown_stages
from pipeline.output.tables import DATA, REMOVED
from pipeline.output.work_rows import work_rows

MAX_CAPTURES = 20
MAX_LISTED = 20
MAX_TEXT_CHARS = 20_000
TAGS = ("language", "domain", "topic", "format")
SCORES = ("quality_score", "junk_score", "license", "metadata")
PLACE = (".file", ".row", ".part")


def explain(out: str, manifest: Manifest, name: str, inputs: Sequence[str] = ()) -> Iterator[str]:
    """Lines that tell the story of the document with this id, or of each capture of this URL.

    `inputs` say where the job's input is now, for a text that the work folder lacks.
    """
    tables = Tables(out, manifest)
    name = name.strip().removeprefix("<").removesuffix(">")
    shown, total = tables.captures(name, MAX_CAPTURES)
    if not shown:
        raise UserError(f"no document in {out} has the URL or id {name}")
    events = work_rows(out, manifest, shown, "line")
    winners = tables.matching("id", [w for row in shown if (w := row.get("duplicate_of"))], 1)
    copies = tables.matching("duplicate_of", [row["id"] for row in shown], MAX_LISTED)
    for row in shown:
        own = [e for e in events or () if (e["id"], e["offset"]) == (row["id"], row["offset"])]
        yield from _story(row, own, winners, copies[row["id"]], manifest)
        if "stage" in row:
            yield from _text(out, manifest, row, inputs)
        yield ""
    if total > len(shown):
        yield f"... and {total - len(shown):,} more captures"
    if events is None:
        yield "The work folder is gone, and with it each rule's value and the lines that were cut."


def _story(
    row: Row, events: list[Row], winners: dict[str, Found], copies: Found, manifest: Manifest
) -> Iterator[str]:
    yield row["url"] or row["id"]
    yield _labelled("id", row["id"])
    yield _labelled("source", f"{row['source']} at offset {row['offset']}")
    for stage in shown_stages(manifest):
        is_last = row.get("stage") == stage
        yield _labelled(stage, _removal(row) if is_last else _passed(stage, row))
        yield from (f"  {'':<16}{_event(event)}" for event in events if event["stage"] == stage)
        if is_last:
            break
    if winner := row.get("duplicate_of"):
        found = winners[winner].rows
        original = _summary(found[0]) if found else f"{winner}, of an earlier corpus"
        yield _labelled("duplicate of", original)
    yield from (_labelled("duplicated by", _summary(copy)) for copy in copies.rows)
    if copies.total > MAX_LISTED:
        yield _labelled("", f"... and {copies.total - MAX_LISTED:,} more")
    added = [name for name in row if name not in (*DATA.names, *REMOVED.names, *PLACE)]
    for name in (name for name in (*TAGS, *SCORES, *added) if row.get(name) is not None):
        value = row[name]
        yield _labelled(name, f"{value:.4g}" if isinstance(value, float) else str(value))
    yield _labelled("removed" if "stage" in row else "kept", f"row {row['.row']} of {row['.file']}")


def _text(out: str, manifest: Manifest, row: Row, inputs: Sequence[str]) -> Iterator[str]:
    from pipeline.output.removed_text import Unavailable, removed_text

    try:
        text = removed_text(out, manifest, row, inputs)
    except Unavailable as cause:
        yield _labelled("text", f"not shown: {cause}")
        return
    yield "  text"
    yield from (f"  | {line}" for line in text[:MAX_TEXT_CHARS].split("\n"))
    if len(text) > MAX_TEXT_CHARS:
        yield f"  ... and {len(text) - MAX_TEXT_CHARS:,} more characters"


def _labelled(label: str, text: str) -> str:
    return f"  {label:<13} {text}"


def _removal(row: Row) -> str:
    return f"REMOVED: {row['reason']}" + (f" ({row['detail']})" if row["detail"] else "")


def _passed(stage: str, row: Row) -> str:
    if stage == row.get("removed_by"):
        return f"FLAGGED: {row['removal_reason']}"
    if stage == "minhash" and (size := row.get("cluster_size", 1)) > 1:
        return f"passed: the survivor of {size:,} near-duplicates"
    return "passed"


def _event(event: Row) -> str:
    if event["line"] is not None:
        times = "" if event["value"] is None else f" (counted {event['value']:,.0f} times)"
        return f"cut: {event['line']}{times}"
    bounds = {"at least": event["minimum"], "at most": event["maximum"]}
    limits = ", ".join(f"{words} {bound:g}" for words, bound in bounds.items() if isfinite(bound))
    return f"{event['rule']} {event['value']:.4g}" + (f" ({limits})" if limits else "")


def _summary(row: Row) -> str:
    fate = (
        f"removed by {row['stage']}" if "stage" in row else f"row {row['.row']} of {row['.file']}"
    )
    return f"{row['url'] or ''} {row['id']}, {fate}".strip()
