"""What the fields of a record become: its text, its names, typed columns and metadata."""

import base64
import json
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, NamedTuple

import pyarrow as pa
from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from pipeline.inputs.record import Html, Payload, Record, parse_date
from transforms.fields import Names
from transforms.stage import Removal, Settings
from transforms.wishes.rules import Rules, kind_of_rules

MAX_DEPTH = 100
_ALIASES = {"str": "string", "text": "string", "integer": "int", "int64": "int", "double": "float"}
_ALIASES |= {"float64": "float", "boolean": "bool", "datetime": "timestamp", "date": "timestamp"}
TYPES: dict[str, Any] = {
    "string": str,
    "int": int,
    "float": float,
    "int32": pa.int32(),
    "float32": pa.float32(),
    "bool": bool,
    "timestamp": datetime,
}
TYPES |= {f"list[{name}]": list[TYPES[name]] for name in ("string", "int", "float")}  # type: ignore[valid-type]


def _type_name(name: object) -> str:
    plain = str(name).strip().lower()
    if (plain := _ALIASES.get(plain, plain)) not in TYPES:
        raise ValueError(f"{name!r} is not one of the types {', '.join(TYPES)}")
    return plain


class Column(Settings):
    type: Annotated[str, BeforeValidator(_type_name)]
    field: str | None = None
    """Where a record has it, if not under the column's name."""

    @model_validator(mode="before")
    @classmethod
    def _from_type(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value


class Carried(NamedTuple):
    columns: dict[str, Any]
    license: str | None
    metadata: str | None


class Columns(Settings):
    """What the input's records hold, and under which names. `a.b` names a nested field."""

    text: str = Field("text", description="The column of plain text.")
    html: str = Field("html", description="The column of HTML, read where there is no text.")
    url: str = Field("url", description="The column of URLs, which is optional.")
    date: str = Field("date", description="The column of capture dates, which is optional.")
    id: str = Field("id", description="The column of ids, which is optional.")
    license: str = Field("license", description="The column of licences, which is optional.")
    typed: dict[str, Column] = Field(
        {}, description="Fields that become columns, such as `{dump: string, tokens: int}`."
    )
    drop: Names = Field((), description="Fields to leave out of `metadata`.")
    source_trees: bool = Field(
        False, description="Whether a folder of program files is read as a source tree."
    )
    commits: bool = Field(False, description="Whether a git repository gives its commits too.")

    def columns(self) -> dict[str, object]:
        return {name: TYPES[column.type] for name, column in self.typed.items()}

    def record(self, offset: int, row: dict[str, Any]) -> Record:
        """Takes what it uses out of `row`."""
        payload: Payload
        names = ", ".join(map(str, row))
        if (text := _take(row, self.text, _text)) or not _find(row, self.html):
            payload = text
        else:
            payload = _take(row, self.html, _html) or text
        if payload is None:
            detail = f"no {self.text!r} or {self.html!r} text in: {names}"
            payload = Removal("no_text_column", detail)
        id_, url = _take(row, self.id, _name), _take(row, self.url, _name)
        if (rules := kind_of_rules(url)) and text is not None:
            payload = Rules(rules, text)
        place = _find(row, self.date)
        date = place and place[0][place[1]]
        return Record(
            offset, payload, id_, url, _take(row, self.date, parse_date) or date, fields=row
        )

    def carried(self, fields: dict[str, Any]) -> Carried:
        """A value that is not of its column's type stays in the metadata."""
        columns = {
            name: _take(fields, column.field or name, _CONVERSIONS[column.type])
            for name, column in self.typed.items()
        }
        if not fields:
            return Carried(columns, None, None)
        license_ = _take(fields, self.license, _name)
        for name in self.drop:
            _take(fields, name, bool)
        return Carried(columns, license_, _as_json(fields) if fields else None)


def key_of(keys: Iterable[str], name: str) -> str | None:
    """The key that a name stands for; letter case matters only if two keys differ in it alone."""
    found = [key for key in keys if key.strip().lower() == name.lower()]
    return name if name in found else next(iter(found), None)


def _find(row: Any, name: str) -> tuple[dict[str, Any], str] | None:
    if not isinstance(row, dict):
        return None
    if key := name if name in row else key_of(row, name):
        return row, key
    outer, _, inner = name.partition(".")
    return _find(row[key], inner) if inner and (key := key_of(row, outer)) else None


def _take(row: dict[str, Any], name: str, convert: Callable[[Any], Any]) -> Any:
    """The field's value, which leaves the row unless `convert` refuses it."""
    if place := _find(row, name):
        holder, key = place
        with suppress(ValueError):
            value = None if holder[key] is None else convert(holder[key])
            del holder[key]
            return value
    return None


def _text(value: object) -> str:
    if not isinstance(value, str | bytes):
        raise ValueError
    return value if isinstance(value, str) else value.decode(errors="replace")


def _html(value: object) -> Html:
    return Html(value if isinstance(value, bytes) else _text(value))


def _name(value: object) -> str | None:
    if isinstance(value, dict | list):
        raise ValueError
    return _string(value).strip() or None


def _string(value: object) -> str:
    plain = _plain(value)
    return plain.encode(errors="replace").decode() if isinstance(plain, str) else _as_json(plain)


def _as_json(value: object) -> str:
    return json.dumps(_plain(value), ensure_ascii=False).encode(errors="replace").decode()


def _plain(value: Any, depth: int = 0) -> Any:
    """In JSON's types. Bytes that are no text come in Base64."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case dict() | list() | tuple() if depth > MAX_DEPTH:
            return "[nested too deeply]"
        case dict():
            return {str(key): _plain(item, depth + 1) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item, depth + 1) for item in value]
        case bytes():
            with suppress(UnicodeError):
                return value.decode()
            return base64.b64encode(value).decode()
    return str(value)


def _list_of(convert: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda value: list(map(convert, value if isinstance(value, list) else [value]))


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "string": _string,
    "int": TypeAdapter(Annotated[int, Field(ge=-(2**63), lt=2**63)]).validate_python,
    "float": TypeAdapter(float).validate_python,
    "int32": TypeAdapter(Annotated[int, Field(ge=-(2**31), lt=2**31)]).validate_python,
    "float32": TypeAdapter(float).validate_python,
    "bool": TypeAdapter(bool).validate_python,
    "timestamp": parse_date,
}
_CONVERSIONS |= {f"list[{name}]": _list_of(convert) for name, convert in _CONVERSIONS.items()}
