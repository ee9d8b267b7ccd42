"""`crawlmill takedown`."""

from collections.abc import Iterator, Sequence

from crawlmill import storage
from pipeline.output.manifest import require_manifest
from pipeline.takedown.carry_out import carry_out, finish
from pipeline.takedown.request import Found, Pattern, find


def takedown(out: str, patterns: Sequence[Pattern], dry_run: bool) -> Iterator[str]:
    manifest = require_manifest(out)
    if dry_run:
        found = find(out, manifest, patterns)
        for match in found.matches:
            yield f"{match.file}  {match.kind}  {match.row['url'] or ''}  {match.row['id']}"
        yield from _summary(found, "Would take down")
        return
    with storage.locked(out):
        manifest = finish(out)
        carry_out(out, manifest, found := find(out, manifest, patterns))
    yield from _summary(found, "Took down")


def _summary(found: Found, verb: str) -> Iterator[str]:
    yield from (f"{count:>8,}  {typed}" for typed, count in found.counts.items())
    kept = [match for match in found.matches if match.file.startswith("data/")]
    yield (
        f"{verb} {len(kept):,} documents from {len({match.file for match in kept}):,} shards, "
        f"and the text of {len(found.matches) - len(kept):,} that were removed already"
    )
