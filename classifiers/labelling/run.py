"""Labelling texts into a file, which a later run continues."""

import fcntl
import hashlib
import heapq
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path
from typing import IO

from classifiers.examples import UNREADABLE_KEY
from classifiers.labelling.judges import Judge, NoReply
from classifiers.labelling.rubric import Rubric, Verdict
from crawlmill.errors import JobFailed, UserError
from crawlmill.rows import Row, read_rows, text_of

MAX_FAILURES_IN_A_ROW = 10
MAX_REPLY_CHARS = 500
REPORT_EVERY = 100


def label_texts(
    paths: Sequence[Path],
    out: Path,
    rubric: Rubric,
    judge: Judge,
    judge_name: str,
    *,
    limit: int | None = None,
    max_chars: int = 4000,
    concurrency: int = 1,
) -> Counter[str]:
    """Appends a row for each text that `out` lacks, and counts what became of the texts."""
    if out.suffix.lower() != ".jsonl":
        raise UserError(f"{out}: the output is JSON Lines, so name it FILE.jsonl")
    chosen = _sample(paths, limit)
    stamp = {"judge": judge_name, "rubric": rubric.fingerprint}
    counts: Counter[str] = Counter()
    failure, failures_in_a_row = None, 0
    with _opened(out) as file:
        done = _digests(file, out, stamp)
        counts["earlier"] = len(done)
        todo = _new_rows(chosen or _texts(paths), done)
        for row, result in _judged(todo, judge, max_chars, concurrency):
            try:
                label, reply = result.result()
            except NoReply as error:
                failure, failures_in_a_row = error, failures_in_a_row + 1
                counts["failed"] += 1
                if failures_in_a_row == MAX_FAILURES_IN_A_ROW:
                    break
                continue
            row |= {rubric.key: label, **stamp}
            if label is None:
                row[UNREADABLE_KEY] = reply[:MAX_REPLY_CHARS]
            file.write(json.dumps(row, default=str).encode() + b"\n")
            file.flush()
            counts["unreadable" if label is None else "labelled"] += 1
            failures_in_a_row = 0
            if counts.total() % REPORT_EVERY == 0:
                print(f"{counts.total():,} texts", file=sys.stderr)
    if failure:
        raise JobFailed(f"{counts['failed']} texts got no reply; the last cause was {failure}")
    return counts


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


def _texts(paths: Sequence[Path]) -> Iterator[tuple[bytes, Row]]:
    for place, row in (item for path in paths for item in read_rows(path)):
        if (text := text_of(place, row)).strip():
            yield _digest(text), {k: row[k] for k in ("id", "url") if k in row} | {"text": text}


def _sample(paths: Sequence[Path], limit: int | None) -> list[tuple[bytes, Row]]:
    """The texts with the least hashes: an even sample, which a greater limit only adds to.

    Without a limit it gives none, but has read them all, so that a bad row costs no requests.
    """
    heap: list[tuple[int, bytes]] = []
    rows: dict[bytes, Row] = {}
    count = 0
    for digest, row in _texts(paths):
        count += 1
        if limit and digest not in rows:
            rows[digest] = row
            heapq.heappush(heap, (-int.from_bytes(digest), digest))
            if len(heap) > limit:
                del rows[heapq.heappop(heap)[1]]
    if not count:
        raise UserError("the files hold no texts")
    return sorted(rows.items())


def _new_rows(texts: Iterable[tuple[bytes, Row]], done: set[bytes]) -> Iterator[Row]:
    for digest, row in texts:
        if digest not in done:
            done.add(digest)
            yield row


def _opened(out: Path) -> IO[bytes]:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        file = out.open("a+b")
    except OSError as error:
        raise UserError(f"cannot write {out}: {error}") from None
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise UserError(f"another run is writing to {out}") from None
    return file


def _digests(file: IO[bytes], out: Path, stamp: dict[str, str]) -> set[bytes]:
    """Of the texts that are done. A last line that a crash cut short is dropped."""
    file.seek(0)
    done, size, line = set[bytes](), 0, b"\n"
    for number, line in enumerate(file, start=1):
        try:
            row = json.loads(line) if line.strip() else None
        except ValueError:
            if not line.endswith(b"\n") and line.startswith(b"{"):
                file.truncate(size)
                return done
            row = {}
        if row is not None:
            if not isinstance(row, dict) or {key: row.get(key) for key in stamp} != stamp:
                raise UserError(
                    f"{out}, line {number} is not from this model and rubric; choose another --out"
                )
            done.add(_digest(text_of(f"{out}, line {number}", row)))
        size += len(line)
    if not line.endswith(b"\n"):
        file.write(b"\n")
    return done


def _judged(
    rows: Iterator[Row], judge: Judge, max_chars: int, concurrency: int
) -> Iterator[tuple[Row, Future[Verdict]]]:
    running: dict[Future[Verdict], Row] = {}
    with ThreadPoolExecutor(concurrency) as pool:
        while True:
            for row in islice(rows, concurrency - len(running)):
                running[pool.submit(judge, row["text"][:max_chars])] = row
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future
