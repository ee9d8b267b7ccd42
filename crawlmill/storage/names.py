"""The one spelling of a path. It holds no credentials, so it is safe to store and to print."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crawlmill.errors import UserError

_secrets: dict[str, str] = {}
"""The whole URL for each name, and for each host the name that it served last."""


def public_name(name: str) -> str:
    """The name without what can hold credentials: a URL's user, password and query."""
    if "://" not in name:
        return name
    return re.sub(r"(?<=://)[^/]*@", "", re.split("[?#]", name)[0], count=1)


def scheme_of(path: str) -> str:
    """Empty for a local path."""
    scheme, is_url, _ = path.partition("://")
    return scheme.lower() if is_url and scheme.isalnum() else ""


def is_local(path: str) -> bool:
    return not scheme_of(path)


def split(path: str) -> tuple[str, str]:
    """The bucket and the key."""
    bucket, _, key = path.partition("://")[2].partition("/")
    return bucket, key


def absolute(path: str) -> str:
    """A URL's user, password and query stay behind in this process, for requests to it."""
    scheme, rest = scheme_of(path), path.partition("://")[2]
    if scheme in ("", "file"):
        local = unquote(urlsplit(path).path) if scheme else path
        return os.path.abspath(Path(local).expanduser())  # noqa: PTH100 - a link keeps its name
    if scheme in ("http", "https"):
        name = public_name(f"{scheme}://{rest}")
        if (whole := f"{scheme}://{rest}".partition("#")[0]) != name:
            _secrets[name] = whole
        return name
    if scheme not in ("s3", "gs"):
        raise UserError(f"{scheme}:// is not supported; use a path, s3://, gs:// or http(s)://")
    bucket = split(path)[0]
    if "@" in bucket or ":" in bucket:
        raise UserError(f"{scheme}:// takes no key or endpoint; set those in the environment")
    if not bucket or set(bucket) & set("*?["):
        raise UserError(f"{path} must start with the whole name of a bucket")
    return f"{scheme}://{rest.rstrip('/')}"


def as_url(path: str) -> str:
    return Path(path).as_uri() if is_local(path) else path


def identity(path: str) -> str:
    """The same for all paths that lead to one file."""
    return os.path.realpath(path) if is_local(path) else path


def resolved(path: str) -> str:
    """Like `absolute`, with links followed."""
    return identity(absolute(path))


def with_secrets(path: str) -> str:
    return _secrets.get(path, path)


def note_served(path: str) -> None:
    _secrets[split(path)[0]] = path


def last_served(path: str) -> str:
    """A whole URL that the same host has served to this job, if any."""
    return with_secrets(_secrets.get(split(path)[0], ""))


def secrets() -> Mapping[str, str]:
    """What a worker must `learn` to read the URLs that this process was given."""
    return dict(_secrets)


def learn(known: Mapping[str, str]) -> None:
    _secrets.update(known)
