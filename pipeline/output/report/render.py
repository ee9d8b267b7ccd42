"""From a manifest and a summary to the page."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.output.manifest import Manifest, require_manifest
from pipeline.output.report.charts import histogram
from pipeline.output.report.findings import findings

if TYPE_CHECKING:
    import jinja2

BYTES_PER_TOKEN = 4


class Result(NamedTuple):
    folder: str
    manifest: Manifest
    summary: dict[str, Any]


def summary_path(out: str) -> str:
    return f"{out}/summary.json"


def load_result(out: str) -> Result:
    manifest = require_manifest(out)
    if not storage.exists(summary_path(out)):
        raise UserError(f"{summary_path(out)} is missing; run the job again to write it")
    return Result(out, manifest, storage.read_json(summary_path(out)))


def _roughly(count: int) -> str:
    power = min((len(str(count)) - 1) // 3, 4)
    return f"{count / 1000**power:.4g}{' kMBT'[power]}".strip()


@cache
def templates() -> "dict[str, jinja2.Template]":
    """Compiled, by their files' names."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,.0f}".format
    environment.filters["roughly"] = _roughly
    environment.filters["signed"] = lambda value: f"{value:+,.0f}" if value else ""
    environment.filters["ranked"] = lambda c: sorted(
        c.items(), key=lambda item: (-item[1], item[0])
    )
    return {name: environment.get_template(name) for name in environment.list_templates()}


def write_report(path: str, result: Result, other: Result | None = None) -> None:
    _, manifest, summary = result
    page = templates()["report.html"].render(
        name=_name(result),
        manifest=manifest,
        summary=summary,
        funnel=list(_funnel(result)),
        findings=list(findings(manifest, summary)),
        rules=list(_rules(result)),
        comparison=other and _comparison(result, other),
        bytes_per_token=BYTES_PER_TOKEN,
    )
    with storage.create(path) as file:
        file.write(page.encode(errors="replace"))


def _name(result: Result) -> str:
    return result.folder.rstrip("/").rpartition("/")[2]


def _funnel(result: Result) -> Iterator[dict[str, Any]]:
    """Tokens are counted from extraction on, where there first is text."""
    counts = result.manifest["counts"]
    left, size, has_text = counts["read"], result.summary["extracted_bytes"], False
    yield {"stage": "input", "removed": None, "left": left, "tokens": None}
    for stage, reasons in counts["stages"].items():
        has_text = has_text or stage == "extract"
        size -= result.summary["lost_bytes"].get(stage, 0)
        left -= (removed := sum(reasons.values()))
        tokens = size // BYTES_PER_TOKEN if has_text else None
        if removed or result.manifest["recipe"].get(stage, {}).get("enabled", True):
            yield {"stage": stage, "removed": removed, "left": left, "tokens": tokens}


def _reasons(manifest: Manifest) -> dict[str, int]:
    stages = manifest["counts"]["stages"].items()
    return {f"{stage}.{why}": n for stage, reasons in stages for why, n in reasons.items()}


def _rules(result: Result) -> Iterator[dict[str, Any]]:
    """Every reason that removed a document or has a score, in the order of the stages."""
    sample, removed = result.summary["sample"], _reasons(result.manifest)
    stages = list(result.manifest["counts"]["stages"])
    names = {*removed, *sample["histograms"]}
    for name in sorted(names, key=lambda n: (stages.index(n.split(".")[0]), -removed.get(n, 0), n)):
        counts = sample["histograms"].get(name)
        yield {
            "name": name,
            "removed": removed.get(name, 0),
            "histogram": counts and histogram(counts),
            "examples": {s: sample["lists"].get(f"{s} {name}", []) for s in ("removed", "kept")},
        }


def _comparison(ours: Result, theirs: Result) -> dict[str, Any]:
    def settings(result: Result) -> dict[str, Any]:
        sections = result.manifest["recipe"].items()
        return {f"{name}.{key}": v for name, section in sections for key, v in section.items()}

    def totals(result: Result) -> dict[str, int]:
        counts, tokens = result.manifest["counts"], list(_funnel(result))[-1]["tokens"]
        return {
            "documents read": counts["read"],
            "documents kept": counts["kept"],
            "tokens": tokens,
        }

    def rows(a: dict[str, Any], b: dict[str, Any], missing: Any = 0) -> list[tuple[str, Any, Any]]:
        return [(key, a.get(key, missing), b.get(key, missing)) for key in a | b]

    tables = {
        "Totals": totals,
        "Removed": lambda result: _reasons(result.manifest),
        "Languages": lambda result: result.manifest["counts"]["languages"],
        "Domains": lambda result: result.summary["domains"],
    }
    return {
        "name": _name(theirs),
        "settings": [r for r in rows(settings(ours), settings(theirs), None) if r[1] != r[2]],
        "tables": {title: rows(counts(ours), counts(theirs)) for title, counts in tables.items()},
    }
