"""Building blocks of the schema. YAML scalars arrive as text and get their type here."""

from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from crawlmill.settings import suggestion


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, values: Any) -> Any:
        if isinstance(values, dict):
            known = list(cls.model_fields)
            for key in values:
                if key not in known:
                    raise ValueError(f"unknown key {key!r}; {suggestion(str(key), known)}")
        return values


def _whole_number(value: Any) -> Any:
    """Reads `2.87e12` and `8_000`. Pydantic then rejects a fraction."""
    try:
        return Decimal(value) if isinstance(value, str) else value
    except InvalidOperation:
        return value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
OneOrMany = BeforeValidator(_listed)

Natural = Annotated[int, Field(ge=0), BeforeValidator(_whole_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_whole_number)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Label = Annotated[str, AnyCase]
Labels = Annotated[tuple[Label, ...], OneOrMany]
