"""A Python process that runs functions for this one, and never outlives it."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, Pipe
from types import SimpleNamespace
from typing import Any, NoReturn, TypeVar

Result = TypeVar("Result")

LIBRARY_SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
"""More threads would only spin. An allocator of Arrow's own costs page faults, and memory."""


class Died(Exception):
    """The process ended in the middle of a call. The message says how."""


def python_environment() -> dict[str, str]:
    """In which `python -P` finds the modules that this process finds."""
    return {**LIBRARY_SETTINGS, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}


def collect_seldom() -> None:
    """Imports and pages make many objects and few cycles."""
    gc.set_threshold(50_000, 20, 100)


@contextmanager
def absent(*modules: str) -> Iterator[None]:
    """Meanwhile they seem not to be installed, unless they are loaded already."""

    def find_spec(name: str, *_: object) -> None:
        if name in modules:
            raise ModuleNotFoundError(name=name)

    sys.meta_path.insert(0, finder := SimpleNamespace(find_spec=find_spec))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def load_arrow_alone() -> None:
    """Its first array imports pandas where that is installed, only to know its types."""
    import pyarrow as pa

    with absent("pandas"):
        pa.array([0])


class Process:
    """The far end of a connection, where `serve` runs."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        task = pickle.dumps((function, arguments))
        try:
            self._connection.send(sys.path)  # a recipe may have added its folder
            self._connection.send_bytes(task)
            del task
            answer = self._connection.recv_bytes()
        except (EOFError, OSError):
            raise Died(self.stop()) from None
        result, error = pickle.loads(answer)
        if error is not None:
            raise error
        return result

    def stop(self) -> str:
        """Says how it ended."""
        return "cause unknown"


class Child(Process):
    """`multiprocessing` would import the parent's main module, which on a cluster means Beam."""

    def __init__(self) -> None:
        ours, theirs = Pipe()
        super().__init__(ours)
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
        with theirs, deaf_to_ctrl_c():
            self._child = subprocess.Popen(
                command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()], env=python_environment()
            )

    def stop(self) -> str:
        self._child.kill()
        assert self._child.stdin is not None
        self._child.stdin.close()
        status = self._child.wait()
        return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"


@contextmanager
def deaf_to_ctrl_c() -> Iterator[None]:
    """It is the parent's to handle, and a child that starts meanwhile inherits this."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def serve(connection: Connection) -> NoReturn:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_seldom()
    try:
        while True:
            sys.path[:] = connection.recv()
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
    serve(Connection(int(sys.argv[1])))
