"""Building a recipe from YAML files and the command line."""

import os
import pkgutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from crawlmill.errors import UserError
from crawlmill.settings import find_settings, parse_setting, read_settings, suggestion
from pipeline.recipe import REQUIRED, Recipe, strings_in
from transforms.corpus.exchange import CorpusStage
from transforms.stage import Editor, Filter, RowFilter, Screen, Stage

Model = TypeVar("Model", bound=BaseModel)

SHIPPED = Path(__file__).with_name("recipes")
KINDS = (Filter, Screen, Editor, CorpusStage, RowFilter)


def load_recipe(
    name: str = "default", settings: Sequence[str] = (), only: Sequence[str] | None = None
) -> Recipe:
    """`settings` are `KEY=VALUE` texts, and `only` names the stages to leave switched on."""
    beside: dict[str, str] = {}
    values = _read(_locate(name, Path()), [], beside)
    if only is not None:
        values = _merge(values, _only(only, [*Recipe.stage_names(), *_own_stages(values)]))
    for setting in settings:
        values = _merge(values, _parse_setting(setting))
    custom = {name: _own_stage(name, values.pop(name), beside) for name in _own_stages(values)}
    return _validated(Recipe, {"custom": custom, **values}, [], beside)


def has_own_stages(name: str, settings: Sequence[str]) -> bool:
    """Whether loading it would run a user's code."""
    layers = [_read(_locate(name, Path()), [], {}), *map(_parse_setting, settings)]
    return any(map(_own_stages, layers))


def _validated(
    model: type[Model], values: dict[str, Any], place: list[str], beside: dict[str, str]
) -> Model:
    try:
        return model.model_validate(values, context=beside)
    except ValidationError as error:
        raise UserError("; ".join(_explain(model, e, place) for e in error.errors())) from None


def _own_stages(values: dict[str, Any]) -> list[str]:
    return [
        name for name, section in values.items() if isinstance(section, dict) and "class" in section
    ]


def _own_stage(name: str, section: dict[str, Any], beside: dict[str, str]) -> Stage:
    target = str(section.pop("class"))
    _make_importable(Path.cwd())
    try:
        kind = pkgutil.resolve_name(target)
    except Exception as error:  # importing runs the user's code
        raise UserError(f"{name}.class: cannot load {target}: {error!r}") from None
    if not (isinstance(kind, type) and issubclass(kind, KINDS)):
        names = ", ".join(known.__name__ for known in KINDS)
        raise UserError(f"{name}.class: {target} is no subclass of any of {names}")
    # Its settings may be plain `str`, so a value is a path if it plainly names a file or a model.
    paths = {
        v: p
        for v, p in beside.items()
        if Path(p).is_file() or Path(p, "config.json").exists() or "/" in v
    }
    return _validated(kind, _replaced(section, paths), [name], beside)


def _make_importable(folder: Path) -> None:
    """Last on the path, so that no file there can stand in for an installed module."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _locate(name: str, folder: Path) -> Path:
    return find_settings("recipe", name, SHIPPED, folder).resolve()


def _read(path: Path, extended_by: list[Path], beside: dict[str, str]) -> dict[str, Any]:
    """`beside` gains the path for each value that names a file beside the recipe."""
    if path in extended_by:
        raise UserError(f"{path} extends itself")
    values = _normal(read_settings(path, typed=True))
    if not isinstance(values, dict):
        raise UserError(f"{path}: it is empty, or no mapping from stages to their settings")
    values = {key: value for key, value in values.items() if value is not None}
    for text in strings_in(values):
        if text and os.path.exists(path.parent / text):  # noqa: PTH110 - it never raises
            beside.setdefault(text, str(path.parent / text))
    if _own_stages(values):
        _make_importable(path.parent)
    if parent := values.pop("extends", None):
        return _merge(
            _read(_locate(str(parent), path.parent), [*extended_by, path], beside), values
        )
    return values


def _normal(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {_key(key) if isinstance(key, str) else key: _normal(v) for key, v in value.items()}


def _key(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def _replaced(value: Any, texts: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(item, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, texts) for item in value]
    return texts.get(value, value) if isinstance(value, str) else value


def _parse_setting(setting: str) -> dict[str, Any]:
    key, value = parse_setting(setting, "minhash.bands=20", typed=True)
    section, _, name = _key(key).partition(".")
    if not name:
        raise UserError(f"--set {setting}: expected STAGE.KEY=VALUE, such as minhash.bands=20")
    return {section: {name: value}}


def _only(names: Iterable[str], stages: list[str]) -> dict[str, Any]:
    chosen = {_key(name) for name in names if name.strip()}
    for name in sorted(chosen - set(stages)):
        raise UserError(f"--only: no stage {name!r}; {suggestion(name, stages)}")
    return {stage: {"enabled": stage in chosen or stage == REQUIRED} for stage in stages}


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Sections merge key by key. A setting's value, a list or mapping too, is replaced whole."""
    merged = dict(base)
    for name, section in changes.items():
        old = base.get(name, {})
        can_merge = isinstance(old, dict) and isinstance(section, dict)
        merged[name] = old | section if can_merge else section
    return merged


def _explain(model: Any, error: Any, prefix: list[str]) -> str:
    path = [str(part) for part in error["loc"]]
    place = ".".join([*prefix, *path])
    if error["type"] == "model_type":
        return f"{place}: expected a section of settings, such as `enabled: false`"
    if error["type"] != "extra_forbidden":
        return f"{place}: {error['msg'].removeprefix('Value error, ')} (got {error['input']!r})"
    for name in path[:-1]:
        model = getattr(model, "model_fields", {}).get(name, FieldInfo()).annotation
    known = [name for name in getattr(model, "model_fields", ()) if name != "custom"]
    known += ["extends"] if model is Recipe else []
    return f"unknown key {place}; {suggestion(path[-1], known)}"
