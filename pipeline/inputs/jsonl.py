"""JSON Lines, and a JSON array of objects."""

import codecs
import json
import re
from collections.abc import Iterator

from pipeline.inputs.record import Record, Slice, too_large
from pipeline.inputs.stream import Stream
from pipeline.inputs.tabular import Columns
from transforms.stage import Removal

JSON_BYTES_PER_BYTE = 6
"""An escape such as `\\u003c` is this much longer than the text that it stands for."""
_NEWLINE = re.compile(b"\n")
_ARRAY = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[(?=\s*(?:\{|\]\s*\Z))")
_ITEM = re.compile(rb"[^\s,\]\[]|\[(?!\s*\{)")
_STRUCTURE = re.compile(rb'["{}\[\],]')
_STRING_BODY = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)

Piece = tuple[int, bytes | Removal]
"""A row's offset, in decompressed bytes, and its JSON."""


def is_array(stream: Stream) -> bool:
    stream.fill(4096)
    return bool(_ARRAY.match(stream.window))


def read_jsonl(stream: Stream, part: Slice, columns: Columns, max_bytes: int) -> Iterator[Record]:
    """The stream starts one byte before the slice, which shows whether a line starts with it."""
    limit = JSON_BYTES_PER_BYTE * max_bytes
    in_array = not part.start and is_array(stream)
    for offset, data in _items(stream, limit) if in_array else _lines(stream, part, limit):
        if isinstance(data, Removal):
            yield Record(offset, data)
        elif data := data.removeprefix(codecs.BOM_UTF8).strip():
            try:
                row = json.loads(data.decode(), strict=False)
                if not isinstance(row, dict):
                    raise ValueError("the row is not one JSON object")
            except (ValueError, RecursionError) as error:
                reason = "not_utf8" if isinstance(error, UnicodeError) else "bad_json"
                yield Record(offset, Removal(reason, str(error)))
            else:
                yield columns.record(offset, row)


def _lines(stream: Stream, part: Slice, limit: int) -> Iterator[Piece]:
    """A compressed file is one slice."""
    if part.start and stream.skip_to(_NEWLINE):
        stream.drop(1)
    is_reported = False  # the damage goes on, and has its row
    while (offset := stream.position) < part.end or stream.is_compressed:
        searched = 0
        while (end := stream.window.find(b"\n", searched)) < 0:
            searched = len(stream.window)
            if searched > limit or not stream.fill(searched + 1):
                break
        if end < 0 and searched > limit:
            yield offset, too_large(f"at least {searched}", limit)
            stream.skip_to(_NEWLINE)
        elif end < 0 and (damage := stream.resume()):
            if not is_reported:
                yield offset, damage.removal()
            is_reported = True
            stream.drop(searched)
        elif stream.window:
            size = end + 1 or searched
            doubt = stream.doubt(size)
            yield offset, doubt or bytes(stream.window[:size])
            is_reported = bool(doubt)
            stream.drop(size)
        else:
            return


def _items(stream: Stream, limit: int) -> Iterator[Piece]:
    """The items are only told apart here, so that a bad one costs no other."""
    stream.drop(stream.window.index(b"[") + 1)
    while stream.skip_to(_ITEM):
        offset, size = stream.position, _item_size(stream, limit)
        if size is None:
            cause = stream.damage.removal() if stream.damage else None
            yield offset, cause or Removal("cut_off", "the array's last item does not end")
            return
        if stream.position > offset:
            yield offset, too_large(stream.position + size - offset, limit)
        else:
            yield offset, stream.doubt(size) or bytes(stream.window[:size])
        stream.drop(size)
    if stream.damage:
        yield stream.position, stream.damage.removal()


def _item_size(stream: Stream, limit: int) -> int | None:
    """Where in the window the item ends. What lies over the limit is dropped on the way."""
    at, depth, in_string = 0, 0, False
    while True:
        window = stream.window
        if in_string:
            at = _STRING_BODY.match(window, at).end()  # type: ignore[union-attr]
            if window[at : at + 1] == b'"':
                at, in_string = at + 1, False
                continue
        elif found := _STRUCTURE.search(window, at):
            mark, at = bytes(found[0]), found.end()
            in_string = mark == b'"'
            depth += (mark in b"{[") - (mark in b"}]")
            if depth < 0 or (not depth and not in_string):
                return max(at - (depth < 0 or mark == b","), 1)
            continue
        else:
            at = len(window)
        if at > limit:
            stream.drop(at)
            at = 0
        if not stream.fill(len(stream.window) + 1):
            return None
