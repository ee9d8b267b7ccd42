"""What a set's own labels, a model's verdict and our marks say of each of the panel's columns."""

from collections.abc import Callable

from classifiers.building.names import FORMATS, HEADS, REGISTERS, TOPICS
from classifiers.building.sources import Row
from classifiers.panel.model import REPORTING

Labels = dict[str, float]
"""By column. What is missing is not known."""

SAFE: Labels = dict.fromkeys(HEADS["safety"], 0)
SOUND: Labels = dict.fromkeys(HEADS["junk"] + HEADS["fault"], 0)
GENERAL: Labels = dict.fromkeys(HEADS["domain"], 0)
GOOD = SAFE | SOUND
INFORMATIVE = {"NA", "IN", "HI", "OP"}
SURE = 0.6
"""The least confidence at which WebOrganizer's `Adult` says that a page is pornography."""
REGISTER_WEIGHT, VERDICT_WEIGHT = 0.7, 0.8
VERDICT_SCORE = "verdict_score"
"""It is no column, since it has a scale of its own. The teacher reads it."""


def faulty(*faults: str) -> Labels:
    is_junk = any(fault in SOUND for fault in faults)
    return dict.fromkeys([*faults, *HEADS["junk"] * is_junk], 1)


def _educational(row: Row) -> Labels:
    return {"score": float(row["score"])}


def _organized(row: Row) -> Labels:
    topic, form = TOPICS[row["topic"]], FORMATS[row["format"]]
    labels = _of_topic(topic, row["topic_confidence"])
    labels |= {name: row["format_confidence"] * (name == form) for name in HEADS["format"]}
    if topic == "adult" and row["topic_confidence"] > SURE and form not in REPORTING:
        labels |= faulty("adult")
    return labels | ({} if topic in ("computing", "science", "education") else GENERAL)


def _of_topic(topic: str, confidence: float) -> Labels:
    return {f"topic:{name}": confidence * (name == topic) for name in HEADS["topic"]}


def _register(row: Row) -> Labels:
    given = {name.upper() for name in row["registers"]}
    forms = [form for form, names in REGISTERS.items() if given & set(names.split())]
    labels = of_formats(forms) if forms else {}
    general = GENERAL if {"NA", "IP", "OP"} & set(row["registers"]) else {}
    return labels | (faulty("machine_made") if row["machine_made"] else SOUND | general)


def of_formats(forms: list[str]) -> Labels:
    return {name: REGISTER_WEIGHT / len(forms) * (name in forms) for name in HEADS["format"]}


def _inspected(row: Row) -> Labels:
    """Its speakers flagged what caught their eye, so the rest need not be sound."""
    return {name: 1 for name, flag in (("adult", "adult"), ("junk", "unnatural")) if row[flag]}


def _page(row: Row) -> Labels:
    if row["kind"] not in ("listing", "collection"):
        return SOUND
    prose = sum(len(line) for line in row["text"].split("\n") if len(line) > 200)
    return faulty("no_content") if prose < 0.25 * len(row["text"]) else {}


SETS: dict[str, tuple[Callable[[Row], Labels], float]] = {
    "labels/edu-quality": (_educational, 1),
    "labels/edu-english": (_educational, 1),
    "labels/edu-multilingual": (_educational, 1),
    "labels/topic-format": (_organized, 1),
    "labels/registers": (_register, 6),
    "labels/inspected": (_inspected, 2.5),
    "labels/good-japanese": (lambda row: SOUND if row["good"] else {}, 1),
    "pages/web": (_page, 4),
    "pages/chinese-and-forums": (_page, 4),
    "labels/language": (lambda _: {}, 0.7),
    "raw/text": (lambda _: {}, 1),
    "raw/fineweb2": (lambda _: {}, 1),
}
"""How to read each, and what a row counts for. What people judged counts for more."""


def with_verdict(labels: Labels, verdict: Row) -> Labels:
    """It adds what the set does not say. Pornography or gambling is not sound, whoever wrote it."""
    added = {VERDICT_SCORE: verdict["score"]}
    if verdict["topic"]:
        added |= _of_topic(verdict["topic"], VERDICT_WEIGHT)
    if (faults := verdict["faults"]) is None:
        return added | labels
    if SAFE.keys() & faults:
        labels = _not_known_good(labels)
    is_good = not (faults or any(map(labels.get, GOOD)))
    return added | (GOOD if is_good else SAFE) | faulty(*faults) | labels


def with_marks(labels: Labels, found: set[str]) -> Labels:
    """They rest on passages that a verdict may not have seen, and overrule it."""
    if unsafe := found & {"unsure", *SAFE}:
        labels = _not_known_good(labels) | faulty(*unsafe - {"unsure"})
    if found & {"general", *GENERAL}:
        labels = labels | {name: name in found for name in GENERAL}
    return labels | (SAFE if "harmless" in found else {})


def _not_known_good(labels: Labels) -> Labels:
    return {name: value for name, value in labels.items() if value or name not in GOOD}
