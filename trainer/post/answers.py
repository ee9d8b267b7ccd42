"""Checks a reply's final answer against a row's, which may be written as GSM8K writes it."""

import re
from fractions import Fraction

from crawlmill.errors import UserError
from crawlmill.rows import Row, keys_of

_MARKED = re.compile(r"####(?=(.*))|\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
_NUMBER = re.compile(
    r"(?:(?<![\w)])-\$?)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+|/\d+)?"
)


def final_answer(reply: str, row: Row) -> bool:
    """The answer follows the last `####`, or is boxed, or else is the reply's last number."""
    expected, marked = expected_answer(row), _marked(reply)
    if not _NUMBER.fullmatch(expected.strip("$%")):
        return _plain(reply if marked is None else marked) == _plain(expected)
    numbers = _NUMBER.findall(marked or "")[:1] or _NUMBER.findall(reply)[-1:]
    return bool(numbers) and _value(numbers[0]) == _value(expected.strip("%"))


def expected_answer(row: Row) -> str:
    answer = row.get("answer")
    text = str(answer) if type(answer) in (str, int, float) else ""
    if not (expected := (_marked(text) or text).strip()):
        raise UserError(f"expected the right answer in 'answer'; {keys_of(row)}")
    return expected


def _marked(text: str) -> str | None:
    found = _MARKED.findall(text)
    return "".join(found[-1]).strip() if found else None


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).strip(" .")


def _value(number: str) -> Fraction | str:
    try:
        return Fraction(re.sub("[,$]", "", number))
    except (ValueError, ZeroDivisionError):
        return number
