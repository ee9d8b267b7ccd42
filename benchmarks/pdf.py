"""The PDF figures of docs/input.md.

python -m benchmarks.pdf DATA/pdf      with pypdf installed, its cost stands beside ours
"""

import importlib.util
import io
import json
import re
import time
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import typer

from crawlmill.rows import read_rows
from transforms.pdf.read import pdf_content
from transforms.text.content import Content


def ours(data: bytes) -> str:
    content = pdf_content(data, 2**30)
    return content.text if isinstance(content, Content) else ""


def pypdfs(data: bytes) -> str:
    import pypdf

    return "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages)


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W\d_]{2,}", unicodedata.normalize("NFKC", text).lower()))


def _joined(missing: Counter[str], surplus: Counter[str]) -> int:
    """The missing words that came out after all, as the two halves of one."""
    count = 0
    for word in surplus.elements():
        halves = (Counter([word[:cut], word[cut:]]) for cut in range(2, len(word) - 1))
        if both := next((pair for pair in halves if pair <= missing), None):
            missing, count = missing - both, count + 2
    return count


def figures(folder: Path, extract: Callable[[bytes], str] = ours) -> dict[str, float]:
    """A word is two letters or more. The reference has running heads, and words in halves."""
    counts: Counter[str] = Counter()
    seconds = []
    for _, row in read_rows(folder / "words.jsonl.xz"):
        data, start = (folder / row["file"]).read_bytes(), time.process_time()
        text = extract(data)
        seconds.append(time.process_time() - start)
        wanted, found = _words(re.sub(r"\(cid:\d+\)", " ", row["text"])), _words(text)
        counts.update(all=wanted.total(), same=(wanted & found).total())
        counts.update(joined=_joined(wanted - found, found - wanted))
    return {
        "words_found": (counts["same"] + counts["joined"]) / counts["all"],
        "words_found_as_spelt": counts["same"] / counts["all"],
        "cpu_ms_a_page": 1000 * sum(seconds) / len(seconds),
    }


def main(folder: Path) -> None:
    peers = {"pypdf": pypdfs} if importlib.util.find_spec("pypdf") else {}
    for name, extract in {"crawlmill": ours, **peers}.items():
        figures(folder, extract)  # imports and caches
        print(name, json.dumps(figures(folder, extract)))


if __name__ == "__main__":
    typer.run(main)
