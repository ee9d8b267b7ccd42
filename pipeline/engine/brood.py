"""Workers that are forked from one process, once it has loaded what all of them need.

Loading costs a second, and its memory is shared too.
"""

import gc
import os
import pkgutil
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from pipeline.engine.process import (
    Process,
    deaf_to_ctrl_c,
    python_environment,
    serve,
)

IS_POSSIBLE = sys.platform == "linux"


class Brood:
    def __init__(self, size: int, prepare: str, from_here: bool = False) -> None:
        """`prepare` names a function. `from_here` saves the imports of this process, which must
        not have started a thread or opened a connection."""
        ours, theirs = zip(*(Pipe() for _ in range(size)), strict=True)
        self.processes = [Process(connection) for connection in ours]
        tether, self._tether = os.pipe()
        ends = [str(connection.fileno()) for connection in theirs]
        sys.stdout.flush()
        with deaf_to_ctrl_c():
            if not from_here:
                command = [sys.executable, "-P", "-m", __name__, prepare, *ends]
                passed = [(os.POSIX_SPAWN_DUP2, int(end), int(end)) for end in ends]
                actions = [(os.POSIX_SPAWN_DUP2, tether, 0), *passed]
                environment = python_environment()
                self._pid = os.posix_spawn(command[0], command, environment, file_actions=actions)
            elif pid := os.fork():
                self._pid = pid
            else:
                os.dup2(tether, 0)
                os.close(self._tether)
                for connection in ours:
                    connection.close()
                _breed(prepare, *ends)
        os.close(tether)
        for connection in theirs:
            connection.close()

    def stop(self) -> None:
        os.close(self._tether)
        os.waitpid(self._pid, 0)

    def abandon(self) -> None:
        """Without waiting for it to have loaded."""
        os.kill(self._pid, signal.SIGKILL)
        self.stop()


def _breed(prepare: str, *ends: str) -> None:
    """It never returns. The workers end when the tether on stdin does."""
    try:
        gc.disable()
        with suppress(Exception):  # a worker meets the same error, and can report it
            pkgutil.resolve_name(prepare)()
        gc.freeze()
        gc.enable()
        children, waiting = [], list(map(int, ends))
        while waiting:
            end = waiting.pop()
            if not (child := os.fork()):
                for other in waiting:
                    os.close(other)
                serve(Connection(end))
            children.append(child)
            os.close(end)
        os.read(0, 1)
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)
    finally:
        os._exit(1)


if __name__ == "__main__":
    _breed(*sys.argv[1:])
