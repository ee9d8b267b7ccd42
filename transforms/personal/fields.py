"""Redacting a record's other fields."""

import json
import re
from functools import lru_cache
from typing import Any

from transforms.personal.found import CONTEXT
from transforms.personal.redact import find, redact_name, redact_text, replaced
from transforms.text.content import Content

SHORT = 200
_URL = re.compile(r"https?://\S+")
_SECRET_FIELD = re.compile(r"(?i:(?:pass(?:word|wd)|secret|api[_-]?key|authorization|cookie)$)")
_PERSONAL_FIELD = re.compile("phone|tel|mobile|fax|card|ssn", re.IGNORECASE)


def redact_json(text: str) -> str:
    """Every string in it, keys too. A number counts as text, and a secret's key gives it away."""

    def redacted(value: Any, key: str = "") -> Any:
        if isinstance(value, list):
            return [redacted(item, key) for item in value]
        if not isinstance(value, dict):
            is_short = len(str(value)) < SHORT
            return (_remembered if is_short else redact_field)(key, value)
        items: dict[str, Any] = {}
        for name, item in value.items():
            new = _redacted_key(name)
            items[f"{new} {len(items)}" if new in items else new] = redacted(item, name)
        return items

    return json.dumps(redacted(json.loads(text)), ensure_ascii=False)


def redact_column(name: str, value: Any) -> Any:
    """Its type stays, so a number that would be replaced becomes null."""
    if isinstance(value, list):
        return [redact_column(name, item) for item in value]
    redacted = redact_field(name, value) if isinstance(value, str | int) else value
    return redacted if type(redacted) is type(value) else None


def redact_field(name: str, value: Any) -> Any:
    """The name tells what a value is, as a word before it would in a text."""
    is_long_number = isinstance(value, int) and value >= 10**6
    if not is_long_number and not (isinstance(value, str) and value):
        return value
    if _SECRET_FIELD.search(name):
        return "[KEY]"
    if is_long_number and not _PERSONAL_FIELD.search(name):
        return value
    if isinstance(value, str) and _URL.fullmatch(value):
        return redact_name(value)
    label = f"{name.replace('_', ' ')[-CONTEXT:]}: "
    text = f"{label}{value}"
    found = [item for item in find(text) if item.start >= len(label)]
    return replaced(Content(text), found).text[len(label) :] if found else value


# Keys, and many values, are the same from record to record.
_redacted_key = lru_cache(maxsize=4096)(redact_text)
_remembered = lru_cache(maxsize=4096, typed=True)(redact_field)
