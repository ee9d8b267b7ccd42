"""`crawlmill status`: how far a job is, from its folder alone."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.storage.lease import has_ended
from crawlmill.terminal import printable
from pipeline.engine.journal import HEARTBEAT_SECONDS, Count, Journal, state_path
from pipeline.output.manifest import Manifest, read_manifest

SHOWN_FAILURES = 10
POISON = ("parser_crashed", "out_of_memory")


def status(folder: str) -> str:
    out = storage.absolute(folder)
    try:
        lines = list(_lines(out))
    except OSError as error:
        raise UserError(f"cannot read {storage.explain(error)}") from None
    return "\n".join(map(printable, lines))


def _lines(out: str) -> Iterator[str]:
    manifest = read_manifest(out)
    state = storage.read_json(state_path(out)) if storage.is_file(state_path(out)) else None
    if manifest and (not state or state["key"] == manifest["fingerprint"]):
        yield from _finished(out, manifest)
        return
    if not state:
        raise UserError(f"{out} holds no crawlmill job")
    yield f"{out}: {_headline(state)}"
    yield f"Started {_ago(state['started'])} from {state['host']}, on the {state['runner']} runner"
    if manifest:
        yield "The output of an earlier run is in place, until this one replaces it"
    yield ""
    journal = Journal(out, state["key"], state["run"])
    for phase, passes in state["phases"].items():
        for name in passes:
            title = phase if name == passes[0] else ""
            yield f"{title:<9}{name:<14}{_progress(journal.count(name))}"
    failures = journal.failures()
    if failures or state["error"]:
        yield ""
    for failure in failures[:SHOWN_FAILURES]:
        unit = "planning" if failure["unit"] < 0 else f"unit {failure['unit']}"
        yield f"Failed: {failure['pass']}, {unit}, on {failure['host']}: {failure['error']}"
    if len(failures) > SHOWN_FAILURES:
        yield f"and {len(failures) - SHOWN_FAILURES:,} more units"
    if state["error"] and not failures:
        yield f"Failed: {state['error']}"


def _finished(out: str, manifest: Manifest) -> Iterator[str]:
    counts = manifest["counts"]
    yield f"{out}: finished"
    shards = len(manifest["shards"])
    yield f"Kept {counts['kept']:,} of {counts['read']:,} documents, in {shards:,} shards"
    if poison := sum(counts["stages"]["extract"].get(reason, 0) for reason in POISON):
        yield f"Pages that crashed the parser or ran out of memory: {poison:,}; see {out}/removed"


def _headline(state: dict[str, Any]) -> str:
    resume = "the same command continues it"
    if state["state"] == "submitted":
        return f"submitted to {state['runner']}"
    if state["state"] != "running":
        return f"{state['state']} {_ago(state['seen'])}; {resume}"
    if not has_ended(state) and time.time() - state["seen"] < 8 * HEARTBEAT_SECONDS:
        return "running"
    if state["runner"] == "direct":
        return f"stopped, last seen {_ago(state['seen'])}; {resume}"
    return f"its submitter is gone, last seen {_ago(state['seen'])}; a cluster may still run it"


def _progress(count: Count | None) -> str:
    if count is None:
        return "waiting"
    if count.done >= count.total:
        return "done"
    step = f", step {count.step}" if count.step else ""
    return f"{count.done:,} of {count.total:,} units{step}"


def _ago(moment: float) -> str:
    return f"{timedelta(seconds=max(round(time.time() - moment), 0))} ago"
