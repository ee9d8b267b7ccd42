"""Runs a command, and waits for its orphans too, whose CPU time would otherwise go uncounted."""

import ctypes
import os
import sys
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36

if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    status = os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:])
    with suppress(ChildProcessError):
        while os.wait():
            pass
    sys.exit(status)
