"""What looks wrong in a finished job."""

from collections.abc import Iterator
from typing import Any

from classifiers.languages import UNDETERMINED
from pipeline.output.manifest import Manifest, ranked

MIN_DOCUMENTS = 20
"""A share of fewer documents than this is no finding."""
BROKEN_INPUT = {"damaged", "cut_off", "bad_json", "not_utf8", "no_text_column", "bad_http"}
EXPECTED = ("language.other_language", "url_dedup.", "minhash.")


def findings(manifest: Manifest, summary: dict[str, Any]) -> Iterator[str]:
    counts = manifest["counts"]
    read, kept = counts["read"], counts["kept"]
    if read >= MIN_DOCUMENTS and kept < read / 10:
        yield f"Only {kept:,} of {read:,} documents were kept."
    if broken := sum(n for why, n in counts["stages"]["read"].items() if why in BROKEN_INPUT):
        yield f"Damaged or unreadable records: {broken:,}. The ledger has their files and offsets."
    for stage, reasons in counts["stages"].items():
        if errors := reasons.get("error"):
            yield f"The stage {stage} failed on {errors:,} documents, which were removed."
    yield from _lost_languages(counts["languages"], summary["removed_by_language"])
    yield from _unjudged(manifest, summary.get("unjudged", {}))
    for site, count in list(summary["sites"].items())[:3]:
        if kept >= 5 * MIN_DOCUMENTS and count > kept / 4:
            yield f"One site, {site}, gives {count / kept:.0%} of the corpus."
    if dates := sum(counts["unreadable_dates"].values()):
        yield f"Unreadable or ambiguous dates: {dates:,}. Those captures counted as the oldest."
    if skipped := manifest["skipped"]:
        yield f"Files of other formats, not read: {len(skipped):,}, such as {skipped[0]}."


def _unjudged(manifest: Manifest, kept: dict[str, int]) -> Iterator[str]:
    if kept and any(manifest["recipe"][stage]["enabled"] for stage in ("quality", "junk")):
        languages = ", ".join(f"{language} ({count:,})" for language, count in ranked(kept).items())
        yield f"No model judged quality or junk in these languages, so read them: {languages}."


def _lost_languages(kept: dict[str, int], removed: dict[str, dict[str, int]]) -> Iterator[str]:
    for language, rules in sorted(removed.items()):
        rules = {rule: count for rule, count in rules.items() if not rule.startswith(EXPECTED)}
        total = kept.get(language, 0) + sum(rules.values())
        for rule, count in rules.items():
            if language != UNDETERMINED and total >= MIN_DOCUMENTS and count > total / 2:
                yield (
                    f"The rule {rule} removed {count / total:.0%} of the language {language}: "
                    f"{count:,} of {total:,} documents, duplicates aside."
                )
