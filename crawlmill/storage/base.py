"""What all kinds of storage share."""

import errno
from typing import NamedTuple


class File(NamedTuple):
    path: str
    size: int
    version: str
    """Changes when the content does."""


def failure(path: str, cause: object, code: int = errno.EIO) -> OSError:
    """The error of a remote file, in the form that a local one has."""
    return OSError(code, str(cause), path)


def changed(path: str) -> OSError:
    return failure(path, "the file changed while the job ran", errno.ESTALE)


def is_failed_access(error: BaseException) -> bool:
    """Tells a failing disk or network from bad content, for which Arrow raises `OSError` too."""
    return isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)


def explain(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)
