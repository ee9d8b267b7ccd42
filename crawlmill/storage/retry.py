"""Trying a request again, less and less often, until patience runs out."""

import errno
import logging
import math
import os
import random
import time
from collections.abc import Callable
from typing import TypeVar

from crawlmill.errors import UserError
from crawlmill.storage.base import failure

Result = TypeVar("Result")

TIMEOUT_SECONDS = 60
"""Of silence on a connection."""

_CODES = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
_answered: set[str] = set()


class Transient(Exception):
    """A failure that may pass. Its message holds no credentials."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Unreachable(Transient):
    """No connection came about."""


def http_error(path: str, status: int, detail: str = "", wait: float = 0) -> Exception:
    cause = f"HTTP {status} {detail}".strip()
    if status in (408, 429) or (status >= 500 and status != 501):
        return Transient(cause, wait)
    return failure(path, cause, errno.EEXIST if status == 412 else _CODES.get(status, errno.EIO))


def patience() -> float:
    text = os.environ.get("CRAWLMILL_RETRY_SECONDS") or "300"
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise UserError(f"CRAWLMILL_RETRY_SECONDS must be a number of seconds, not {text!r}")


def retried(path: str, request: Callable[[], Result]) -> Result:
    """By default, waits grow from 1 to 30 seconds, and end 5 minutes after the first failure."""
    limit, server = patience(), path.split("/")[2]
    delay, first_failure, tries, is_logged = limit / 300, None, 0, False
    while True:
        tries += 1
        try:
            result = request()
        except Transient as error:
            first_failure = first_failure or time.monotonic()
            waited = time.monotonic() - first_failure
            # A server that has never answered is more likely mistyped than down.
            is_unknown = isinstance(error, Unreachable) and server not in _answered
            if waited >= (limit / 30 if is_unknown else limit):
                raise failure(path, f"{error}, after {tries} tries") from None
            if waited > 30 and not is_logged:
                logging.getLogger(__name__).warning("%a: %s; still trying", path, error)
                is_logged = True
            time.sleep(max(delay * random.uniform(1, 1.5), min(error.wait, limit - waited)))
            delay = min(2 * delay, limit / 10)
        else:
            _answered.add(server)
            return result
