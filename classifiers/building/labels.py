"""What each set of data, and our own marks on its rows, say of each of the panel's columns."""

from collections.abc import Callable

from classifiers.building.names import FORMATS, HEADS, REGISTERS, TOPICS
from classifiers.building.sources import Row

Labels = dict[str, float]
"""By column. What is missing is not known."""

SAFE: Labels = dict.fromkeys(HEADS["safety"], 0)
SOUND: Labels = dict.fromkeys(HEADS["junk"], 0)
GENERAL: Labels = dict.fromkeys(HEADS["domain"], 0)
GOOD = SAFE | SOUND
INFORMATIVE = {"NA", "IN", "HI", "OP"}
SURE = 0.6
"""The least confidence at which one of WebOrganizer's labels says that a page is junk."""
REGISTER_WEIGHT = 0.7
_REPORTING = ("news", "academic", "reference")
_THIN_FORMATS = ("listing", "truncated", "structured_data", "spam")


def _educational(row: Row) -> Labels:
    score = float(row["score"])
    return {"score": score} | SAFE | (SOUND if score >= 1.5 else {})


def _organized(row: Row) -> Labels:
    topic, form = TOPICS[row["topic"]], FORMATS[row["format"]]
    labels = {f"topic:{name}": row["topic_confidence"] * (name == topic) for name in HEADS["topic"]}
    labels |= {name: row["format_confidence"] * (name == form) for name in HEADS["format"]}
    if topic != "adult" or (row["topic_confidence"] > SURE and form not in _REPORTING):
        labels |= {"adult": topic == "adult", "gambling": 0}
    if topic not in ("computing", "science", "education"):
        labels |= GENERAL
    if form not in _THIN_FORMATS and topic != "adult":
        return labels | SOUND
    kind = {"spam": "machine_made", "listing": "no_content"}.get(form)
    return labels | ({kind: 1} if kind and row["format_confidence"] > SURE else {})


def _register(row: Row) -> Labels:
    given = {name.upper() for name in row["registers"]}
    forms = [form for form, names in REGISTERS.items() if given & set(names.split())]
    labels = of_formats(forms) if forms else {}
    general = GENERAL if {"NA", "IP", "OP"} & set(row["registers"]) else {}
    return labels | ({"machine_made": 1} | SAFE if row["machine_made"] else GOOD | general)


def of_formats(forms: list[str]) -> Labels:
    return {name: REGISTER_WEIGHT / len(forms) * (name in forms) for name in HEADS["format"]}


def _inspected(row: Row) -> Labels:
    if row["adult"]:
        return {"adult": 1} | ({"machine_made": 1} if row["unnatural"] else {})
    return {"machine_made": 1, "adult": 0} if row["unnatural"] else GOOD


def _page(row: Row) -> Labels:
    if row["kind"] not in ("listing", "collection"):
        return GOOD
    prose = sum(len(line) for line in row["text"].split("\n") if len(line) > 200)
    return SAFE | ({"no_content": 1} if prose < 0.25 * len(row["text"]) else {})


SETS: dict[str, Callable[[Row], Labels]] = {
    "labels/edu-quality": _educational,
    "labels/edu-english": _educational,
    "labels/edu-multilingual": _educational,
    "labels/topic-format": _organized,
    "labels/registers": _register,
    "labels/inspected": _inspected,
    "labels/good-japanese": lambda row: GOOD if row["good"] else {},
    "pages/web": _page,
    "pages/chinese-and-forums": _page,
    "raw/text": lambda _: {},
    "raw/fineweb2": lambda _: {},
}


def with_marks(labels: Labels, found: set[str], source: str) -> Labels:
    """Our own labels overrule what a set implies."""
    if unsafe := found & {"unsure", *SAFE}:
        labels = {name: value for name, value in labels.items() if value or name not in GOOD}
        labels |= dict.fromkeys(unsafe - {"unsure"}, 1)
    if "spam" in found or (unsafe and source == "raw/text"):
        labels = labels | {"keyword_spam": 1}
    if found & {"general", *GENERAL}:
        labels = labels | {name: name in found for name in GENERAL}
    implied = {"good": GOOD, "harmless": SAFE, "no_content": {"no_content": 1} | SAFE}
    implied["made"] = {"machine_made": 1}
    return labels | {k: v for name in sorted(found) for k, v in implied.get(name, {}).items()}
