import gzip
import zlib

import brotli
import pytest
import zstandard

from pipeline.inputs.http import read_response

PAGE = b"<html><p>" + b"Some words. " * 500
CODINGS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", brotli.compress),
    ("zstd", zstandard.compress),
]


def respond(body, *fields, status="200 OK", kind="Content-Type: text/html", max_bytes=10_000):
    head = "\r\n".join(filter(None, [f"HTTP/1.1 {status}", kind, *fields]))
    return read_response(f"{head}\r\n\r\n".encode() + body, max_bytes)[0]


def chunked(data):
    pieces = [data[at : at + 20] for at in range(0, len(data), 20)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


@pytest.mark.parametrize(("name", "compress"), CODINGS)
class TestCodings:
    def test_chunked_and_compressed(self, name, compress):
        fields = f"content-encoding: {name.upper()}", "Transfer-Encoding: chunked"
        assert respond(chunked(compress(PAGE)), *fields).markup == PAGE

    def test_a_body_that_the_crawler_decoded(self, name, compress):
        fields = f"Content-Encoding: {name}", "Transfer-Encoding: chunked"
        assert respond(PAGE, *fields).markup == PAGE

    def test_a_cut_body(self, name, compress):
        assert respond(compress(PAGE)[:-9], f"Content-Encoding: {name}").reason == "bad_body"

    def test_a_bomb(self, name, compress):
        assert respond(compress(bytes(10**6)), f"Content-Encoding: {name}").reason == "too_large"


def test_removals():
    assert respond(PAGE, status="301 Moved")[:2] == ("http_status", "301")
    assert respond(PAGE, kind="Content-Type: Image/PNG")[:2] == ("not_html", "image/png")
    assert respond(b"%PDF", kind=None).reason == "not_html"
    assert respond(PAGE, "Content-Length: 9999").reason == "truncated"
    assert respond(chunked(PAGE)[:100], "Transfer-Encoding: chunked").reason == "bad_body"


def test_the_declared_charset_reaches_the_extractor():
    page = respond(PAGE, kind="Content-Type: TEXT/HTML; charset=koi8-r")
    assert page.content_type == "TEXT/HTML; charset=koi8-r"
    assert respond(PAGE, kind=None).markup == PAGE
