"""The funnel that a job prints when it ends, or that a dry run expects."""

from rich.filesize import decimal

from crawlmill.terminal import printable
from pipeline.estimate import Estimate
from pipeline.output.manifest import Manifest, shown_stages
from pipeline.output.report.render import BYTES_PER_TOKEN

SHOWN = 8


def funnel(manifest: Manifest, out: str) -> str:
    counts = manifest["counts"]
    lines = _table(counts["read"], shown_stages(manifest))
    count, size = len(manifest["shards"]), sum(shard["bytes"] for shard in manifest["shards"])
    lines += [
        "",
        f"Kept {counts['kept']:,} of {counts['read']:,} documents: "
        f"{count:,} shard{'s' * (count != 1)}, {size / 1e6:,.1f} MB, in {out}",
    ]
    if counts["languages"]:
        lines.append(f"Languages: {_listed(counts['languages'])}")
    if flagged := {stage: sum(own.values()) for stage, own in counts["flagged"].items()}:
        lines.append(f"Flagged in `removed_by`, and kept: {_listed(flagged, None)}")
    if damaged := sum(counts["stages"]["read"].get(why, 0) for why in ("damaged", "cut_off")):
        lines.append(
            f"Damaged or cut-off input: {damaged:,}; {out}/removed has the files and offsets"
        )
    if dates := counts["unreadable_dates"]:
        lines.append(
            f"Unreadable or ambiguous dates, stored as null (write 2024-01-31): {_listed(dates)}"
        )
    if skipped := manifest["skipped"]:
        lines.append(f"Files of other formats, not read: {len(skipped):,}, such as {skipped[0]}")
    lines.append(f"Report: {out}/report.html")
    return "\n".join(map(printable, lines))


def forecast(estimate: Estimate, builds_on_others: bool) -> str:
    stages = {
        stage: {reason: round(count) for reason, count in reasons.items()}
        for stage, reasons in estimate.removed.items()
    }
    if unseen := round(estimate.unseen_copies):
        stages["minhash"] = stages.get("minhash", {}) | {"of pages outside the sample": unseen}
    figures = {
        "documents read": f"{estimate.read:,.0f}",
        "documents kept": f"{estimate.kept:,.0f}",
        "tokens": f"{estimate.tokens:,.0f}, at {BYTES_PER_TOKEN} bytes each",
        "core-hours": f"{estimate.cpu_seconds / 3600:,.4f}, on this machine's cores",
        "shuffle": decimal(round(estimate.shuffled_bytes)),
        "corpus": decimal(round(estimate.corpus_bytes)),
        "work folder": decimal(round(estimate.work_bytes)),
    }
    lines = [*_table(round(estimate.read), stages), ""]
    lines += (f"{name:<16}{value}" for name, value in figures.items())
    lines += ["", f"Estimated from {100 * estimate.share:.3g}% of the input. Nothing was written."]
    if estimate.share < 0.01:
        lines.append("So small a sample shows few of the duplicates: expect less to be kept.")
    if builds_on_others:
        lines.append("It leaves out what --against would remove and --reuse would save.")
    return "\n".join(lines)


def _table(left: int, stages: dict[str, dict[str, int]]) -> list[str]:
    lines = [f"{'stage':<14}{'removed':>10}{'left':>12}  reasons", f"{'input':<24}{left:>12,}"]
    for stage, reasons in stages.items():
        left -= sum(reasons.values())
        row = f"{stage:<14}{sum(reasons.values()):>10,}{left:>12,}  {_listed(reasons, None)}"
        lines.append(row.rstrip())
    return lines


def _listed(counts: dict[str, int], limit: int | None = SHOWN) -> str:
    items = [f"{name} {count:,}" for name, count in counts.items()]
    shown = items[:limit]
    return ", ".join(shown) + (f" and {len(items) - len(shown)} more" if shown != items else "")
