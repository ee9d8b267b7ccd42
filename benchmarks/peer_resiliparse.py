"""The fast peer: reading WARC files and extracting their text with resiliparse, and nothing else.

    python peer_resiliparse.py WARC_DIR OUT_DIR

It is the first step of DCLM's and Dolma 3's pipelines, before any rule, dedup or model.
"""

import json
import sys
from pathlib import Path

from fastwarc.warc import ArchiveIterator, WarcRecordType
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding


def run(warcs: Path, out: Path) -> None:
    out.mkdir(parents=True)
    for path in sorted(warcs.glob("*.warc.gz")):
        with path.open("rb") as warc, (out / f"{path.name}.jsonl").open("w") as lines:
            for record in ArchiveIterator(warc, record_types=WarcRecordType.response):
                body = record.reader.read()
                page = bytes_to_str(body, record.http_charset or detect_encoding(body))
                text = extract_plain_text(page, main_content=True)
                row = {"url": record.headers["WARC-Target-URI"], "text": text}
                print(json.dumps(row), file=lines)


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:]))
