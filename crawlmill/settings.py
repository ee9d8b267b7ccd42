"""Reading settings: YAML files and `KEY=VALUE` arguments.

A scalar stays text until the schema gives it a type, so `no` is Norwegian or false, and `010` ten
or a folder, as the setting asks. Only `null`, `~` and nothing at all mean None.

Users write schemas too, which may name no type. For these, `typed` turns `true`, `false` and plain
decimal numbers such as `3`, `8_000`, `0.5` and `1e-3` into what they look like.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Any

import yaml

from crawlmill.errors import UserError

_TEXT = {"null": r"~|null|Null|NULL|", "merge": "<<"}
_TYPED = {
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?(([0-9][0-9_]*\.[0-9_]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
}


class _Loader(yaml.SafeLoader):
    def __init__(self, source: str | IO[bytes], typed: bool) -> None:
        super().__init__(source)
        kinds = _TEXT | _TYPED if typed else _TEXT
        self.yaml_implicit_resolvers = {
            None: [(f"tag:yaml.org,2002:{k}", re.compile(rf"({p})\Z")) for k, p in kinds.items()]
        }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML lets a repeated key silently replace the first."""
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).lower()) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{name} is repeated", key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_settings(path: Path, typed: bool = False) -> Any:
    try:
        with path.open("rb") as file:
            return _load(file, typed, str(path))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def parse_setting(setting: str, example: str, typed: bool = False) -> tuple[str, Any]:
    """The key and the value of `KEY=VALUE`. The value is YAML."""
    key, equals, text = setting.partition("=")
    if not (equals and key.strip()):
        raise UserError(f"--set takes KEY=VALUE, such as {example}, not {setting!r}")
    return key.strip(), _load(text, typed, f"--set {key}: the value")


def find_settings(kind: str, name: str, shipped: Path, beside: Path = Path()) -> Path:
    """The file that a name stands for: one of the folder `shipped`, or else the user's own."""
    known = {path.stem: path for path in sorted(shipped.glob("*.yaml"))}
    path = known.get(name.lower(), beside / Path(name).expanduser())
    if path.is_dir() or not path.exists():
        hint = suggestion(name, known)
        raise UserError(f"no {kind} {name!r}: it is no file, and none that ships; {hint}")
    return path


def suggestion(name: str, known: Iterable[str]) -> str:
    choices = list(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"


def _load(source: str | IO[bytes], typed: bool, name: str) -> Any:
    try:
        return _Loader(source, typed).get_single_data()
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from None
