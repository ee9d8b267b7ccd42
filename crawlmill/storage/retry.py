"""What a failed request means, and trying it again until patience runs out."""

import errno
import logging
import os
import random
import re
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from crawlmill.errors import UserError

Request = TypeVar("Request", bound=Callable[..., Any])

CONNECT_SECONDS, SILENCE_SECONDS = 10, 60
_CODES = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
_CODES[412] = errno.EEXIST
_answered: set[str] = set()


class Failed(Exception):
    """A request's HTTP status, or 0 for no answer. `cause` holds no credentials."""

    def __init__(self, status: int, cause: str = "", wait: float = 0, doubt: bool = False) -> None:
        """With a time to `wait`, any status may pass. With `doubt`, it hardly will."""
        super().__init__(f"HTTP {status} {cause}".strip() if status else cause)
        self.status, self.wait, self.doubt = status, wait, doubt
        self.may_pass = wait or doubt or status in (0, 408, 429) or 500 <= status != 501


def retried(request: Request) -> Request:
    """For a method that takes a path first, of an object that can `translate` its errors.

    By default, waits grow from 1 to 30 seconds, and end 5 minutes after the first failure.
    """

    @wraps(request)
    def patiently(store: Any, path: str, *arguments: Any) -> Any:
        limit, server = _patience(), path.split("/")[2]
        first, hopeful, tries = 0.0, 0.0, 0
        while True:
            try:
                result = request(store, path, *arguments)
            except Exception as error:
                failed = error if isinstance(error, Failed) else store.translate(path, error)
            else:
                _answered.add(server)
                return result
            if not isinstance(failed, Failed):
                raise failed
            if failed.status:
                _answered.add(server)
            now, tries = time.monotonic(), tries + 1
            # A server that has never answered is more likely mistyped than down.
            doubt = failed.doubt or server not in _answered
            first, hopeful = first or now, (hopeful or now) if doubt else now
            if not failed.may_pass or now - first >= limit or now - hopeful >= limit / 30:
                cause = f"{failed}, after {tries} tries" if failed.may_pass else str(failed)
                raise OSError(_CODES.get(failed.status, errno.EIO), cause, path)
            if tries == 6:
                logging.getLogger(__name__).warning("%a: %s; still trying", path, failed)
            delay = min(2 ** min(tries - 1, 5), 30) * limit / 300 * random.uniform(1, 1.5)
            time.sleep(max(delay, min(failed.wait, first + limit - now)))

    return cast(Request, patiently)


def _patience() -> float:
    text = os.environ.get("CRAWLMILL_RETRY_SECONDS") or "300"
    if not re.fullmatch(r"\s*[0-9]+\.?[0-9]*\s*", text):
        raise UserError(f"CRAWLMILL_RETRY_SECONDS must be a number of seconds, not {text!r}")
    return float(text)


def changed(path: str) -> OSError:
    return OSError(errno.ESTALE, "the file changed while the job ran", path)


def is_failed_access(error: BaseException) -> bool:
    """Tells a failing disk or network from bad content, for which Arrow raises `OSError` too."""
    return isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)


def explain(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)
