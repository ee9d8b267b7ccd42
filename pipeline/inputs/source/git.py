"""Asking git about a repository that may be a stranger's."""

import os
import subprocess

from crawlmill.errors import UserError

# A repository's own settings could otherwise run a program, or fetch from a server.
_COMMAND = ["git", "-c", "core.fsmonitor=false", "-c", "core.quotepath=false", "--no-pager"]
_SETTINGS = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}


def _environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith("GIT_")} | _SETTINGS


def start(root: str, *arguments: str) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            [*_COMMAND, "-C", root, *arguments],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=_environment(),
        )
    except FileNotFoundError:
        raise UserError(f"reading the repository {root} needs git; install it") from None


def git(root: str, *arguments: str, given: str = "") -> str:
    with start(root, *arguments) as process:
        output, errors = process.communicate(os.fsencode(given))
    if process.returncode:
        raise UserError(f"git cannot read {root}: {errors.decode(errors='replace').strip()}")
    return os.fsdecode(output)
