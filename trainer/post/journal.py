"""Results of batches, a line each, so that work that was cut short goes on where it stopped."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Journal:
    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b")
        self._file.seek(0)

    def next(self, compute: Callable[[], Any]) -> Any:
        """The next line's value, which is computed and written if the line is not whole."""
        start, line = self._file.tell(), self._file.readline()
        if not line.endswith(b"\n") or b"\0" in line:  # a power cut may leave zeros
            self._file.truncate(start)
            self._file.write(line := json.dumps(compute()).encode() + b"\n")
            self._file.flush()
        return json.loads(line)

    def close(self) -> None:
        self._file.close()
