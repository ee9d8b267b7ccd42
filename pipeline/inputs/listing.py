"""Files that list the input files, a line each, as Common Crawl's `warc.paths.gz` does."""

import re
from collections.abc import Iterator

from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.rows import text_lines
from pipeline.inputs.formats import FORMATS_HELP, format_of

COMMON_CRAWL = "https://data.commoncrawl.org"
_CRAWLS = "crawl-data/"


def is_listing(path: str) -> bool:
    return bool(re.search(r"\.paths(\.gz|\.txt)?$", path, re.IGNORECASE))


def listed_files(listing: str) -> Iterator[str]:
    folder = listing.rpartition("/")[0]
    crawl_root = _crawl_root(listing)
    with text_lines(listing) as text:
        lines = text.read().splitlines()
    for number, line in enumerate(lines, start=1):
        if not (name := line.strip()) or name.startswith("#"):
            continue
        if name.startswith(_CRAWLS):
            name = f"{crawl_root}/{name}"
        elif storage.is_local(name) and not name.startswith(("/", "~")):
            name = f"{folder}/{name}"
        path = storage.absolute(name)
        if storage.is_local(path) and not storage.is_local(listing):
            raise UserError(f"{listing}, line {number}: a remote listing names the local {path}")
        if not format_of(path):
            raise UserError(
                f"{listing}, line {number}: {path} is of no known format; "
                f"a line holds one path to a file, and crawlmill reads {FORMATS_HELP}"
            )
        yield path


def _crawl_root(listing: str) -> str:
    """What Common Crawl's paths are relative to: the top of its bucket, or of a copy of that."""
    folder = listing.rpartition("/")[0]
    if f"/{_CRAWLS}" in listing:
        return listing.rpartition(f"/{_CRAWLS}")[0]
    is_downloaded = storage.is_local(listing) and not storage.exists(f"{folder}/{_CRAWLS}")
    return COMMON_CRAWL if is_downloaded else folder
