"""Each command, and what it stands beside. A floor does only a part of the same job."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.commands.inputs import BOOK_PAGES, LABELLED, PAGES, QUESTIONS, TEXTS, TILE, Inputs
from benchmarks.workbench import BIN, ROOT

Command = tuple[object, ...]

OUT = "{out}"
"""Stands for an empty folder."""
HERE = Path(__file__).parent
CRAWLMILL = BIN / "crawlmill"
OURS = (BIN / "python", "-m", "benchmarks.commands.ours")
PEER = (BIN / "python", "-P", HERE / "peers.py")
REAPED = (BIN / "python", "-IS", HERE / "reaped.py")
LOADED_TOKENS, NEW_TOKENS = 2**21, 10


class Copy(NamedTuple):
    """Stands for a new copy of a folder."""

    folder: Path


class Row(NamedTuple):
    title: str
    input: str
    ours: Command
    beside: str
    other: Command


def _curate(source: Path, *options: object) -> Command:
    return CRAWLMILL, "curate", source, "--out", f"{OUT}/corpus", "--workers", 1, *options


def texts(kind: str, title: str, inputs: Inputs) -> Row:
    source, script = inputs.texts(kind), HERE.with_name("peer_datatrove.py")
    peer = inputs.datatrove(), script, "texts", source, OUT, 1
    size = f"{TEXTS * inputs.scale:,} raw texts"
    return Row(f"`curate`, {title}", size, _curate(source), "datatrove, FineWeb's recipe", peer)


def pdf(inputs: Inputs) -> Row:
    peer = inputs.package("pypdf"), *PEER, "pypdf", inputs.pdfs(), OUT
    size = f"{BOOK_PAGES * inputs.scale:,} pages"
    return Row("`curate`, PDF", size, _curate(inputs.pdfs()), "floor: pypdf's extraction", peer)


def _beside_curate(title: str, inputs: Inputs, command: Command) -> Row:
    plain, size = (*REAPED, *_curate(inputs.crawl())), f"{PAGES * inputs.scale:,} pages"
    return Row(title, size, (*REAPED, *command), "floor: `curate`", plain)


def api(inputs: Inputs) -> Row:
    return _beside_curate("the Python API", inputs, (*OURS, "api", inputs.crawl(), OUT))


def beam(inputs: Inputs) -> Row:
    return _beside_curate("the Beam transforms", inputs, (*OURS, "beam", inputs.crawl(), OUT))


def own_filter(inputs: Inputs) -> Row:
    command = _curate(inputs.crawl(), "--recipe", HERE / "shouting.yaml")
    return _beside_curate("a filter of one's own", inputs, command)


def flink(inputs: Inputs) -> Row:
    jar = f"--flink_job_server_jar={(ROOT / 'build/flink-job-server.jar').resolve()}"
    command = _curate(inputs.crawl(), "--runner", "flink", "--", jar)
    return _beside_curate("Flink, embedded", inputs, command)


def _on_tiled(title: str, inputs: Inputs, ours: Command, beside: str, other: Command) -> Row:
    return Row(title, f"{TILE * inputs.scale:,} documents", (CRAWLMILL, *ours), beside, other)


def report(inputs: Inputs) -> Row:
    ours = "report", inputs.tiled(), "--out", f"{OUT}/report.html"
    other = *PEER, "count", inputs.tiled()
    return _on_tiled("`report`", inputs, ours, "floor: DuckDB counts the ledger", other)


def explain(inputs: Inputs) -> Row:
    page = inputs.tiled(), inputs.kept_url()
    beside = "floor: DuckDB finds the URL's row"
    return _on_tiled("`explain`", inputs, ("explain", *page), beside, (*PEER, "find", *page))


def verify(inputs: Inputs) -> Row:
    corpus = inputs.tiled()
    files = sorted(
        f for name in ("data", "removed", "index") for f in corpus.glob(f"{name}/**/*.*")
    )
    return _on_tiled(
        "`verify`", inputs, ("verify", corpus), "floor: `sha256sum`", ("sha256sum", *files)
    )


def takedown(inputs: Inputs) -> Row:
    corpus, url = inputs.tiled(), inputs.kept_url()
    ours, other = ("takedown", Copy(corpus), "--url", url), (*PEER, "drop", corpus, url, OUT)
    return _on_tiled("`takedown`", inputs, ours, "floor: DuckDB rewrites the shard", other)


def to_jsonl(inputs: Inputs) -> Row:
    ours = "convert", inputs.tiled(), "--to", "jsonl", "--out", OUT, "--workers", 1
    other = *PEER, "jsonl", inputs.tiled(), OUT
    return _on_tiled("`convert --to jsonl`", inputs, ours, "DuckDB", other)


def _on_corpus(title: str, inputs: Inputs, ours: Command, beside: str, other: Command) -> Row:
    size = f"the corpus of {PAGES * inputs.scale:,} pages"
    return Row(title, size, (CRAWLMILL, *ours), beside, other)


def to_megatron(inputs: Inputs) -> Row:
    corpus, tokenizer = inputs.corpus(), inputs.tokenizer()
    options = "--tokenizer", tokenizer, "--out", OUT, "--workers", 1
    ours = "convert", corpus, "--to", "megatron", *options
    other = *PEER, "encode", corpus, tokenizer, OUT
    return _on_corpus("`convert --to megatron`", inputs, ours, "tokenizers 0.23", other)


def tokenize(inputs: Inputs) -> Row:
    corpus, tokenizer = inputs.corpus(), inputs.tokenizer()
    ours = "tokenize", corpus, "--tokenizer", tokenizer, "--cache", OUT, "--workers", 1
    other = inputs.package("tokenizers"), *PEER, "encode", corpus, tokenizer, OUT
    return _on_corpus("`tokenize`", inputs, ours, "tokenizers 1.0", other)


def tokenizer_train(inputs: Inputs) -> Row:
    ours = "tokenizer", "train", inputs.corpus(), "--out", OUT
    other = *PEER, "bpe", inputs.corpus(), inputs.tokenizer(), OUT
    return _on_corpus("`tokenizer train`", inputs, ours, "tokenizers 0.23", other)


def classifier_train(name: str, label: str, inputs: Inputs) -> Row:
    rows = inputs.rows(f"labels/{name}", LABELLED[name])
    ours = CRAWLMILL, "classifier", "train", rows, "--out", f"{OUT}/model.bin"
    size, other = f"{LABELLED[name] * inputs.scale:,} texts", (*PEER, "fasttext", rows, label, OUT)
    return Row(f"`classifier train`, {label}", size, ours, "fastText at its defaults", other)


def loader(inputs: Inputs) -> Row:
    arguments = inputs.tokenized(), (tokens := LOADED_TOKENS * inputs.scale)
    ours, other = (*OURS, "load", *arguments), (*PEER, "memmap", *arguments)
    beside = "floor: random rows of a memory map"
    return Row("the training loader", f"{tokens / 1e6:.0f}M tokens", ours, beside, other)


def evaluate(inputs: Inputs) -> Row:
    questions = inputs.rows("evals/piqa", QUESTIONS)
    ours = CRAWLMILL, "evaluate", inputs.run(), "--choices", questions, "--no-bits-per-byte"
    path = inputs.package("lm-eval"), f"HF_DATASETS_CACHE={OUT}"
    other = *path, *PEER, "lm_eval", inputs.exported(), questions
    return Row("`evaluate`", f"{QUESTIONS * inputs.scale:,} questions", ours, "lm-eval", other)


def generate(inputs: Inputs) -> Row:
    count, prompt = NEW_TOKENS * inputs.scale, "A river"
    ours = CRAWLMILL, "generate", inputs.run(), prompt, "--max-tokens", count, "--temperature", 0
    other = *PEER, "generate", inputs.exported(), prompt, count
    return Row("`generate`", f"{count:,} tokens", ours, "transformers", other)


ROWS: dict[str, Callable[[Inputs], Row]] = {
    "jsonl": partial(texts, "jsonl", "JSONL"),
    "parquet": partial(texts, "parquet", "Parquet"),
    "wet": partial(texts, "wet", "WET"),
    **{row.__name__: row for row in (pdf, api, beam, own_filter, flink, report, explain, verify)},
    **{row.__name__: row for row in (takedown, to_jsonl, to_megatron, tokenize, tokenizer_train)},
    "quality": partial(classifier_train, "edu-english", "score"),
    "topic": partial(classifier_train, "topic-format", "topic"),
    **{row.__name__: row for row in (loader, evaluate, generate)},
}
