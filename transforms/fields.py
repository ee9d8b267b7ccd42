"""Types of setting that several stages share."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, ValidationInfo

from classifiers.languages import language_code
from crawlmill.errors import UserError
from crawlmill.storage.names import public_name

Value = TypeVar("Value")

OTHERS = "default"
"""In a mapping by language, the key for every language that it does not name."""


def _listed(value: object) -> object:
    return () if value is None else [value] if isinstance(value, str) else value


def _split(value: object) -> object:
    items = value.split(",") if isinstance(value, str) else _listed(value)
    if not isinstance(items, list | tuple):
        return items
    return [x.strip().lower() if isinstance(x, str) else x for x in items if str(x).strip()]


def _code(name: object) -> str:
    try:
        return language_code(str(name))
    except UserError as error:
        raise ValueError(str(error)) from None


def _codes(value: object) -> object:
    names = _split(value)
    return sorted(set(map(_code, names))) if isinstance(names, list) else names


def _by_language(value: object) -> object:
    if not isinstance(value, dict):
        return {} if value is None else {OTHERS: value}
    return {key if key == OTHERS else _code(key): item for key, item in value.items()}


def _shortest(values: dict[str, object]) -> object:
    return values[OTHERS] if set(values) == {OTHERS} else values or None


def _percent(value: object) -> object:
    if isinstance(value, str) and value.strip().endswith("%"):
        return float(value.strip().removesuffix("%")) / 100
    return value


def _beside_recipe(name: str, info: ValidationInfo) -> str:
    return (info.context or {}).get(name, name)


FileName = Annotated[
    str,
    Field(min_length=1),
    AfterValidator(_beside_recipe),
    PlainSerializer(public_name, when_used="json"),
]
"""A path, which may be relative to the recipe, a URL or a Hugging Face name."""
FileNames = Annotated[tuple[FileName, ...], BeforeValidator(_listed)]
Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
Languages = Annotated[tuple[str, ...], BeforeValidator(_codes)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_percent)]
"""`0.1` or `10%`."""
ByLanguage = Annotated[
    dict[str, Value],
    BeforeValidator(_by_language),
    PlainSerializer(_shortest, when_used="json"),
    Field(validate_default=True),
]
"""One value, or a mapping such as `{en: 0.65, default: 0.3}`."""


def for_language(values: dict[str, Value], language: str, missing: Value) -> Value:
    return values.get(language, values.get(OTHERS, missing))
