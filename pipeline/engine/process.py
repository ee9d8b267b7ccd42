"""A Python process that runs functions for this one, and never outlives it."""

import gc
import importlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

Result = TypeVar("Result")


class Died(Exception):
    """The process ended in the middle of a call. The message says how."""


def python_environment() -> dict[str, str]:
    """In which `python -P` finds the modules that this process finds."""
    return {"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}


def collect_seldom() -> None:
    """Imports and pages make many objects and few cycles."""
    gc.set_threshold(50_000, 20, 100)


class Process:
    """`multiprocessing` would import the parent's main module, which on a cluster means Beam."""

    def __init__(self, *preload: str) -> None:
        self._connection, theirs = Pipe()
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), *preload]
        # Ctrl-C is the parent's to handle, and the child inherits this mask.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._child = subprocess.Popen(
                command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()], env=python_environment()
            )
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        task = pickle.dumps((function, arguments))
        try:
            self._connection.send_bytes(task)
            answer = self._connection.recv_bytes()
        except (EOFError, OSError):
            status = self.stop()
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise Died(how) from None
        result, error = pickle.loads(answer)
        if error is not None:
            raise error
        return result

    def stop(self) -> int:
        self._child.kill()
        assert self._child.stdin is not None
        self._child.stdin.close()
        return self._child.wait()


def _serve(descriptor: str, *preload: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_seldom()
    for module in preload:
        importlib.import_module(module)
    connection = Connection(int(descriptor))
    try:
        while True:
            connection.send_bytes(_answer(connection.recv_bytes()))
    except (EOFError, OSError):
        os._exit(1)


def _answer(task: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(task)
        return pickle.dumps((function(*arguments), None))
    except Exception as error:
        return pickle.dumps((None, _portable(error)))


def _portable(error: Exception) -> Any:
    trace = "In the worker process:\n" + "".join(traceback.format_exception(error))
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(trace)
    return copy


def _end_with_parent() -> None:
    os.read(0, 1)  # the parent never writes, so this returns when it is gone
    os._exit(1)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
