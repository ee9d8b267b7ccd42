"""What the commands read: manuals and raw texts that no rule or model was fitted to."""

import json
import random
import shutil
import subprocess
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pypdfium2

from benchmarks import crawls
from benchmarks.measure import measure
from benchmarks.tiled import write_tiled
from benchmarks.workbench import BIN, ROOT, Workbench, _unpack
from crawlmill.rows import Row, read_rows
from pipeline.sample.warc import gzipped, record

SCALES = (1, 100)
MANUALS = ("apache2-doc", "sqlite3-doc", "git-doc", "python-django-doc")
BOOK = "debian-reference-en"
PEERS = {
    "lm-eval": ("lm-eval==0.4.13", "-c", ROOT / "constraints.txt"),
    "pypdf": ("pypdf==7.4.2",),
    "tokenizers": ("tokenizers==1.0.1", "--no-deps"),
}
PAGES, TEXTS, BOOK_PAGES, TILE = 10, 10, 2, 500
"""At scale 1."""
LABELLED = {"edu-english": 29, "topic-format": 40}
QUESTIONS, CONTEXT = 18, 1024


class Inputs(Workbench):
    def __init__(self, bench: Workbench, scale: int) -> None:
        self.data, self.folder, self.scale = bench.data, bench.folder, scale

    def crawl(self) -> Path:
        def make(path: Path) -> None:
            pages = [*chain(*(crawls.manual_pages(self._made(m, _unpack)) for m in MANUALS))]
            random.Random(0).shuffle(pages)
            crawls.write_crawl(path, pages[: PAGES * self.scale], 1)

        return self._made(f"manuals-{self.scale}", make)

    def texts(self, kind: str) -> Path:
        """A folder with one file of `jsonl`, `parquet` or `wet`."""

        def make(path: Path) -> None:
            path.mkdir()
            rows = self._texts(TEXTS * self.scale)
            if kind == "jsonl":
                _write_jsonl(path / "texts.jsonl", rows)
            elif kind == "parquet":
                pq.write_table(pa.Table.from_pylist(rows), path / "texts.parquet")
            else:
                plain = {"Content-Type": "text/plain"}
                each = (record("conversion", r["url"], r["text"].encode(), plain) for r in rows)
                (path / "texts.warc.wet.gz").write_bytes(b"".join(map(gzipped, each)))

        return self._made(f"texts-{kind}-{self.scale}", make)

    def pdfs(self) -> Path:
        def make(path: Path) -> None:
            path.mkdir()
            book = pypdfium2.PdfDocument(next(self._made(BOOK, _unpack).rglob("*.en.pdf")))
            for number in range(self.scale):
                last = len(book) - 50 - number * BOOK_PAGES
                part = pypdfium2.PdfDocument.new()
                part.import_pages(book, list(range(last - BOOK_PAGES, last)))
                part.save(path / f"{number:03d}.pdf")

        return self._made(f"pdfs-{self.scale}", make)

    def corpus(self) -> Path:
        """Of the manuals."""
        return self._by_command(f"corpus-{self.scale}", "curate", self.crawl())

    def tiled(self) -> Path:
        """A larger corpus, for the commands that only move bytes."""

        def make(path: Path) -> None:
            path.mkdir()
            texts = _write_jsonl(path / "texts.jsonl", self._texts(TILE))
            write_tiled(tile := self._by_command("tile", "curate", texts), path, self.scale)
            shutil.copy(tile / "summary.json", path)
            texts.unlink()

        return self._made(f"tiled-{self.scale}", make)

    def kept_url(self) -> str:
        return str(pq.read_table(self.tiled() / "data/en", columns=["url"])["url"][-1])

    def rows(self, name: str, count: int) -> Path:
        """Some of a file of the test data."""

        def make(path: Path) -> None:
            path.mkdir()
            _write_jsonl(path / "rows.jsonl", self._shuffled(name)[: count * self.scale])

        return self._made(f"{Path(name).name}-{self.scale}", make) / "rows.jsonl"

    def tokenizer(self) -> Path:
        """It has seen none of the manuals."""
        return self._by_command("tokenizer", "tokenizer", "train", self._tile())

    def run(self) -> Path:
        """The model `tiny`, barely trained."""
        settings = (f"train.seq_len={CONTEXT}", "train.steps=20", "optimizer.warmup_steps=2")
        options = chain(*(("--set", setting) for setting in settings))
        return self._by_command("run", "pretrain", "--data", self._tile(), *options)

    def exported(self) -> Path:
        return self._by_command("exported", "export", self.run())

    def tokenized(self) -> Path:
        def make(path: Path) -> None:
            shutil.copytree(Inputs(self, SCALES[-1]).corpus(), path)
            command = [BIN / "crawlmill", "tokenize", path, "--tokenizer", self.tokenizer()]
            measure(command, path.with_suffix(".log"))

        return self._made("tokenized", make)

    def datatrove(self) -> Path:
        return self._made("peer", self._install_peer) / "bin/python"

    def package(self, name: str) -> str:
        """A setting by which our Python finds one of `PEERS` first."""

        def make(path: Path) -> None:
            install = ["pip", "install", "-q", "--compile-bytecode", "-p", BIN / "python"]
            command = [BIN / "uv", *install, "--target", path, *PEERS[name]]
            subprocess.run(list(map(str, command)), check=True)

        return f"PYTHONPATH={self._made(f'peer-{name}', make)}"

    def _tile(self) -> Path:
        self.tiled()
        return self.folder / "tile"

    def _by_command(self, name: str, *arguments: object) -> Path:
        def make(path: Path) -> None:
            measure([BIN / "crawlmill", *arguments, "--out", path], path.with_suffix(".log"))

        return self._made(name, make)

    def _texts(self, count: int) -> list[Row]:
        return [
            {"id": str(n), "url": row.get("url") or f"https://{n}.example/", "text": row["text"]}
            for n, row in enumerate(self._shuffled("raw/text")[:count])
        ]

    def _shuffled(self, name: str) -> list[Row]:
        rows = [row for _, row in read_rows(self.data / f"{name}.jsonl.xz")]
        return random.Random(0).sample(rows, len(rows))


def _write_jsonl(path: Path, rows: list[Row]) -> Path:
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path
