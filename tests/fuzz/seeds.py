"""Where the fuzzer starts: small sound inputs, and the markup that the tests of a parser use."""

import ast
import gzip
import zlib
from pathlib import Path

import zstandard

from pipeline.sample.warc import gzipped, record, response

TESTS = Path(__file__).parents[1]
URL, PAGE = "http://a.example/", b"<p>Some text.</p>"
ROW = rb'{"text": "a \"]} \u00e9", "id": 1, "url": null, "date": "2026", "m": {"x": [1.5]}}'
PROSE = "<p>We begin with a sentence that sets the scene, as the text of a real page would.</p>"


def seeds(target):
    if target == "warc":
        return _archives()
    if target == "jsonl":
        files = [b"%s\n%s" % (ROW, ROW), b"[%s,\n%s]" % (ROW, ROW), b'{"html": "<p>a"}']
        return [*files, *map(gzipped, files)]
    if target == "splitters":
        return [text.encode() for text in _strings("test_plain_text.py", "text/test_words.py")]
    markup = [text for text in _strings("html/test_*.py") if "<" in text]
    if target == "mathml":
        return [text.encode() for text in markup if "<m" in text]
    return [f"<article>{PROSE}{text}{PROSE}</article>".encode() for text in markup]


def _strings(*patterns):
    files = sorted(file for pattern in patterns for file in (TESTS / "transforms").glob(pattern))
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    texts = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    return sorted(text.encode(errors="replace").decode() for text in texts)


def _archives():
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(PAGE), PAGE)
    records = [
        response(URL, PAGE),
        response(URL, chunks, headers={"Transfer-Encoding": "chunked"}),
        response(URL, gzip.compress(PAGE, mtime=0), headers={"Content-Encoding": "gzip"}),
        response(URL, zlib.compress(PAGE), headers={"Content-Encoding": "deflate"}),
        record("conversion", URL, b"Some text.", {"Content-Type": "text/plain"}),
        record("resource", URL, PAGE, {"Content-Type": "text/html", "WARC-Truncated": "length"}),
    ]
    http = b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + PAGE
    arc = b"http://a.example/ 192.0.2.1 20080101000000 text/html %d\n%s\n" % (len(http), http)
    return [*records, arc * 2, gzipped(records[0]) * 2, zstandard.compress(records[0])]
