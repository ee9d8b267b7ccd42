"""What every reader yields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from dateutil import parser as dateutil

from transforms.page import Headers
from transforms.stage import Removal
from transforms.text.content import Content
from transforms.wishes.rules import Rules

PDF_MAGIC = b"%PDF-"
PDF_BYTES_PER_BYTE = 20
"""Fonts and pictures are most of a PDF, so it may be this much larger than a page."""


class Html(NamedTuple):
    markup: bytes | str
    content_type: str | None = None


class Pdf(NamedTuple):
    data: bytes


Payload = Html | Pdf | Rules | Content | str | Removal
"""`Content` is the text of a corpus, whose code and math are marked already."""


@dataclass
class Record:
    """One document of the input: a page, its text, or the reason why there is neither."""

    offset: int
    payload: Payload
    id: str | None = None
    url: str | None = None
    date: Any = None
    """As the file spells it."""
    headers: Headers = field(default_factory=Headers, compare=False)
    fields: dict[str, Any] = field(default_factory=dict)
    """All else that the record holds."""
    known: dict[str, Any] = field(default_factory=dict)
    """The attributes of its `Document` that the input knows already."""


class InputFile(NamedTuple):
    path: str
    size: int
    version: str
    """Changes when the content does."""
    name: str = ""
    """Tells it from the job's other files, and says nothing of where a local folder lies."""
    format: str = ""
    about: Mapping[str, str] = {}
    """What its corpus or source tree says of it."""


class Slice(NamedTuple):
    """The records of a file that start within these bytes."""

    start: int
    end: int
    size: int
    """Of the whole file."""


def size_limit(head: bytes | bytearray, max_bytes: int) -> int:
    """For the record or file that starts so."""
    return max_bytes * (PDF_BYTES_PER_BYTE if head.find(PDF_MAGIC, 0, 4096) >= 0 else 1)


def too_large(size: int | str, max_bytes: int) -> Removal:
    return Removal("too_large", f"{size} bytes > {max_bytes}")


def parse_date(value: object) -> datetime | None:
    """A date in any common spelling, in UTC. Raises ValueError if it is unreadable or ambiguous."""
    text = "" if value is None else str(value).strip()
    if not text:
        return None
    try:
        whole = text.partition(".")[0]
        if whole.isdecimal() and len(whole) in (9, 10, 12, 13) and not _is_minutes(whole):
            return datetime.fromtimestamp(float(text) / (1000 if len(whole) > 10 else 1), UTC)
        date = _from_text(text)
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (OverflowError, OSError) as error:
        raise ValueError(error) from error


def _is_minutes(digits: str) -> bool:
    """202401021530, rather than milliseconds since 1970 that would fall in 1976."""
    return len(digits) == 12 and digits.startswith(("19", "20"))


def _from_text(text: str) -> datetime:
    try:
        if not text.isdecimal():  # it would take the ninth of 14 digits for a separator
            return datetime.fromisoformat(text)
    except ValueError:
        pass
    zones = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
    offsets = {name: hours * 3600 for name, hours in {**zones, "CET": 1, "CEST": 2}.items()}
    orders = (False,) if text[:4].isdecimal() else (False, True)
    [date, *others] = {
        dateutil.parse(text[:100], default=datetime.min, dayfirst=order, tzinfos=offsets)
        for order in orders
    }
    if others or date.year == datetime.min.year:
        raise ValueError("the day, month or year is unclear")
    return date
