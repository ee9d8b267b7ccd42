"""The funnel that a job prints when it ends."""

from crawlmill.terminal import printable
from pipeline.output.manifest import Manifest, shown_stages

SHOWN = 8


def funnel(manifest: Manifest, out: str) -> str:
    counts = manifest["counts"]
    left = counts["read"]
    lines = [f"{'stage':<14}{'removed':>10}{'left':>12}  reasons", f"{'input':<24}{left:>12,}"]
    for stage, reasons in shown_stages(manifest).items():
        left -= sum(reasons.values())
        row = f"{stage:<14}{sum(reasons.values()):>10,}{left:>12,}  {_listed(reasons, None)}"
        lines.append(row.rstrip())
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


def _listed(counts: dict[str, int], limit: int | None = SHOWN) -> str:
    items = [f"{name} {count:,}" for name, count in counts.items()]
    shown = items[:limit]
    return ", ".join(shown) + (f" and {len(items) - len(shown)} more" if shown != items else "")
