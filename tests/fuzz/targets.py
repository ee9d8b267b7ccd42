"""Each target feeds any bytes to a parser, and asserts what must hold for all of them."""

import io
from functools import cache
from itertools import pairwise

from pipeline.inputs.archive import read_archive
from pipeline.inputs.frames import ARC, WARC
from pipeline.inputs.jsonl import read_jsonl
from pipeline.inputs.record import Slice
from pipeline.inputs.stream import Stream
from pipeline.inputs.tabular import Columns
from pipeline.sample.warc import gzipped, record, response
from transforms.document import Text
from transforms.extract import Extract
from transforms.html.delimiters import Delimiters
from transforms.html.limits import LimitExceeded
from transforms.html.parse import parse
from transforms.html.render import render
from transforms.html.walk import cut
from transforms.plain_text import plain_content
from transforms.text.ngrams import Repeats

URL, BODY = "http://a.example/", b"<p>A sound page.</p>"
SOUND = response(URL, BODY)


def warc(data):
    """The bytes as a file, as gzip members after a sound one, and as the block of a record."""
    _records(data, ARC if data.startswith(b"http") else WARC)
    members = b"".join(map(gzipped, [SOUND, *data.split(b"\xff\xff")]))
    assert _records(members, WARC)[0].payload.markup == BODY
    block = data.partition(b"\r\n\r\n")[2]
    _, after = _records(gzipped(record("response", URL, block)) + gzipped(SOUND), WARC)
    assert after.payload.markup == BODY


def _records(file, framing):
    found = []
    for start, end in pairwise([0, len(file) // 2 + 1, len(file) + 1]):
        part = Slice(start, end, len(file))
        found += read_archive(Stream(io.BytesIO(file), start), part, framing, 2**16)
    for one in found:
        f"{one.id} {one.url}".encode()  # Arrow takes no lone surrogate
    return found


def jsonl(data):
    part = Slice(0, len(data), len(data))
    offsets = [one.offset for one in read_jsonl(Stream(io.BytesIO(data)), part, Columns(), 2**16)]
    assert offsets == sorted(offsets)


def html(data):
    """Decoding, the limits, the tree walk, the features, the network and rendering."""
    if hasattr(content := _extractor().content(data), "spans"):
        _check(content)


@cache
def _extractor():
    return Extract()


def mathml(data):
    try:
        page = cut(parse(b"<math>" + data + b"</math>", 10_000, 512), 512)
    except LimitExceeded:
        return
    _check(render(page.blocks, Delimiters("\n".join(page.scripts))))


def splitters(data):
    """Text into code and math, lines, words and n-grams."""
    _check(content := plain_content(data.decode(errors="replace")))
    text = Text(content)
    words = text.words
    ends = words.starts + words.lengths
    assert (ends[:-1] <= words.starts[1:]).all() and (ends <= len(content.text)).all()
    repeats = Repeats(words.hashes, words.lengths)
    for n in (1 + byte % 12 for byte in data[:3]):
        assert 0 <= repeats.top_chars(n) <= words.lengths.sum()
        assert 0 <= repeats.duplicate_chars(n) <= words.lengths.sum()
        assert (repeats.starts(n, 2) <= len(words) - n).all()
    shorter = text.without_lines(text.is_prose_line.nonzero()[0][::2].tolist())
    assert _spanned(shorter.string, shorter.spans) == _spanned(*content)


def _spanned(text, spans):
    return [text[span.start : span.end] for span in spans]


def _check(content):
    content.text.encode()
    assert "\r" not in content.text and "\0" not in content.text
    edges = [0, *(edge for span in content.spans for edge in span[:2]), len(content.text)]
    assert edges == sorted(edges)
    assert all(span.start < span.end for span in content.spans)


TARGETS = {target.__name__: target for target in (warc, jsonl, html, mathml, splitters)}
