"""Packing real pages into WARC files that are laid out as Common Crawl's are."""

import json
import lzma
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from pipeline.sample.warc import gzipped, response

Page = tuple[str, bytes]


def page_sets(data: Path) -> Iterator[Page]:
    for path in sorted(data.glob("pages/*.jsonl.xz")):
        yield from pages_in(path)


def pages_in(path: Path) -> Iterator[Page]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        yield from ((page["url"], page["html"].encode()) for page in map(json.loads, lines))


def manual_pages(folder: Path) -> Iterator[Page]:
    for path in sorted(folder.rglob("*.html")):
        if path.is_file():
            relative = quote(path.relative_to(folder).as_posix())
            yield f"https://{folder.name}.example/{relative}", path.read_bytes()


def write_crawl(out: Path, pages: Iterable[Page], files: int = 8) -> None:
    out.mkdir(parents=True)
    with ExitStack() as stack:
        parts = [stack.enter_context((out / f"{i:05d}.warc.gz").open("wb")) for i in range(files)]
        for number, (url, body) in enumerate(pages, start=1):
            length = {"Content-Length": str(len(body))}
            parts[number % files].write(gzipped(response(url, body, headers=length)))
