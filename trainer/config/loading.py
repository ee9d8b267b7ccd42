"""Reads a config from a preset or a YAML file, and applies `--set` and `--data`."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from crawlmill.errors import UserError
from crawlmill.settings import find_settings, parse_setting, read_settings
from trainer.config.continuing import SCHEDULE_KEYS, optimizer_after
from trainer.config.model import ModelConfig
from trainer.config.schema import FORMAT_VERSION, Config
from trainer.files import name_corpora
from trainer.pretrained.origin import find_origin
from trainer.run import has_old_defaults

Kind = TypeVar("Kind", bound=BaseModel)

PRESETS = Path(__file__).parent / "presets"
OLD_PRESETS = PRESETS / "0.2"
_SHAPE = {name for name, field in ModelConfig.model_fields.items() if field.is_required()}


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def load_config(
    name: str | None,
    settings: Sequence[str] = (),
    corpora: Sequence[str] = (),
    out: Path | None = None,
    defaults: dict[str, Any] | None = None,
) -> Config:
    """`settings` are `KEY=VALUE`; `corpora` are `DIR` or `NAME=DIR` and replace the config's.

    If `out` holds runs that release 0.2 began, presets mean what they meant then.
    `defaults` lie beneath all else.
    """
    is_old = bool(out and has_old_defaults(out))
    preset, own = ({}, {}) if name is None else _read(name, Path(), (), is_old)
    preset = _merge(defaults or {}, preset)
    values = _with_settings(_merge(deepcopy(preset), deepcopy(own)), settings)
    train = values.get("train")
    if isinstance(train, dict) and (start := train.get("init_from")):
        values = _continuing(values, preset, _with_settings(own, settings), str(start), is_old)
    if corpora:
        _put(values, "data.corpora", name_corpora(corpora))
    return validated(values, name or "of the run", Config)


def _continuing(
    values: dict[str, Any], preset: dict[str, Any], own: dict[str, Any], start: str, is_old: bool
) -> dict[str, Any]:
    """Replaces what a preset chose for a model of its own with what suits the one at `start`."""
    is_from_scratch = preset.get("model", {}).keys() >= _SHAPE
    if isinstance(model := (own if is_from_scratch else values).get("model") or {}, dict):
        inherited = {} if model.keys() >= _SHAPE else find_origin(start).model.model_dump()
        values["model"] = _merge(inherited, model)
    if not is_from_scratch or is_old:
        return values
    parent, config = find_origin(start), validated(values, "to continue with", Config)
    schedule = config.optimizer.model_dump(include=SCHEDULE_KEYS)
    suited, wanted = optimizer_after(parent, config.train.batch_tokens), own.get("optimizer") or {}
    if "name" in wanted and suited["name"] != config.optimizer.name:
        suited = {"lr": suited["lr"]}
    values["optimizer"] = schedule | suited | wanted
    if "held_out" not in (own.get("data") or {}):
        _put(values, "data.held_out", min(config.data.held_out, parent.held_out))
    return values


def with_settings(config: Config, settings: Sequence[str]) -> Config:
    return validated(_with_settings(config.model_dump(), settings), "of the run", Config)


def validated(values: Any, name: str, kind: type[Kind]) -> Kind:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors())
        raise UserError(f"config {name}: {problems}") from error


def _read(
    name: str, beside: Path, visited: tuple[Path, ...], is_old: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values that come from presets, and those from the user's files."""
    path = find_settings("config", name, PRESETS, beside)
    if (is_preset := path.parent == PRESETS) and is_old and (OLD_PRESETS / path.name).exists():
        path = OLD_PRESETS / path.name
    if path.resolve() in visited:
        raise UserError(f"config {path} extends itself")
    values = read_settings(path)
    if not isinstance(values, dict):
        raise UserError(f"config {name} must hold keys and values, such as 'extends: tiny'")
    if (version := str(values.get("format_version", FORMAT_VERSION))) != str(FORMAT_VERSION):
        raise UserError(
            f"config {name} has format version {version}; "
            f"this release reads version {FORMAT_VERSION}"
        )
    base, seen = values.pop("extends", None), (*visited, path.resolve())
    preset, own = ({}, {}) if base is None else _read(str(base), path.parent, seen, is_old)
    return (_merge(preset, values), own) if is_preset else (preset, _merge(own, values))


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Merges section by section. A mix is replaced whole, or old sources would stay in it."""
    merged = dict(base)
    for key, value in changes.items():
        nested = key != "mix" and isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if nested else value
    return merged


def _with_settings(values: dict[str, Any], settings: Sequence[str]) -> dict[str, Any]:
    for setting in settings:
        if not setting.partition("=")[2].strip():  # as when a shell variable is unset
            raise UserError(f"--set takes KEY=VALUE, not {setting!r}; for no value, write null")
        _put(values, *parse_setting(setting, "train.steps=100"))
    return values


def _put(values: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for parent in parents:
        if values.get(parent) is None:
            values[parent] = {}
        if not isinstance(values[parent], dict):
            raise UserError(f"cannot set {key}: {parent!r} is not a section, so set it as a whole")
        values = values[parent]
    values.update(_merge(values, {last: value}))


def _describe(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "missing":
        return f"{key} is missing"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] != "value_error":
        message += f", not {problem['input']!s:.60}"
    return f"{key}: {message}" if key else message
