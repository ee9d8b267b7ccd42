"""`convert`, checked with the readers of the tools that it writes for."""

import gzip
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import ModuleType

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawlmill.errors import UserError
from pipeline.convert import job
from pipeline.convert.spread import Spread
from tests.support.stores import require
from trainer.tokenizer.codec import load_tokenizer

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/hand-off.md").read_text(), re.DOTALL)


def convert(corpus, out, to="jsonl", **options):
    return job.convert(str(corpus), str(out), to, Spread(workers=1), **options)


def lines_in(folder):
    files = sorted(folder.rglob("*.jsonl.gz"))
    data = b"".join(gzip.decompress(file.read_bytes()) for file in files)
    return list(map(json.loads, data.splitlines()))


@pytest.fixture
def readers(monkeypatch):
    """Skips the start of Megatron's package, whose models do not load under this torch."""
    folder = ROOT / "build" / "readers"
    require((folder / "installed").exists(), "the packages in build/readers")
    monkeypatch.setattr(sys, "path", [*sys.path, str(folder)])
    (package := ModuleType("megatron.core")).__path__ = [str(folder / "megatron/core")]
    monkeypatch.setitem(sys.modules, "megatron.core", package)
    import megatron.core.parallel_state  # noqa: F401 - first, as its cycle of imports needs


@pytest.fixture
def format_1(tmp_path):
    with tarfile.open(ROOT / "tests/format-1.tar.xz") as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    return tmp_path / "stored" / "corpus"


def test_the_how_to_without_torch(sample_corpus, rows_of, readers, tmp_path, monkeypatch, capsys):
    shutil.copytree(sample_corpus, tmp_path / "corpus")
    monkeypatch.chdir(tmp_path)
    Path("hidden").mkdir()
    Path("hidden/torch.py").write_text("raise ModuleNotFoundError('no torch', name='torch')")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": f"{tmp_path / 'hidden'}{os.pathsep}{ROOT}",
    }
    printed = []
    for language, code in BLOCKS:
        if language == "sh":
            subprocess.run(["sh", "-ec", code], env=environment, check=True, capture_output=True)
        else:
            exec(code, {})
            printed.append(capsys.readouterr().out)

    rows, tokenizer = rows_of(sample_corpus), load_tokenizer("tok")
    assert sorted(printed[0].splitlines()) == sorted(
        f"{row['id']} {row['language']} {len(row['text'])}" for row in rows
    )
    english = pq.read_table("corpus/data/en/part-00000.parquet")["text"].to_pylist()
    first = [*tokenizer.encode(english[0]).tolist(), tokenizer.eos]
    assert printed[1] == f"{len(english)} {first}\n"
    assert printed[2].removesuffix("\n") in {row["text"] for row in rows}

    convert("corpus", "from-tokens", "megatron")
    for file in Path("megatron").glob("*.*"):
        assert file.read_bytes() == Path("from-tokens", file.name).read_bytes()


@pytest.mark.parametrize("is_large", [False, True])
def test_every_document_of_format_1_decodes(format_1, rows_of, readers, tmp_path, is_large):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    tokenizer = load_tokenizer(str(format_1.with_name("run")))
    if is_large:
        tokenizer.backend.add_tokens([f"<{number}>" for number in range(2**16)] + ["the"])
    tokenizer.save(tmp_path / "tok")
    texts = []
    for index in convert(format_1, tmp_path / "out", "megatron", tokenizer=str(tmp_path / "tok")):
        documents = IndexedDataset(index.removesuffix(".idx"))
        assert documents.document_indices.tolist() == list(range(len(documents) + 1))
        assert {ids[-1] for ids in documents} == {tokenizer.eos}
        texts += [tokenizer.decode(ids[:-1].tolist()) for ids in documents]
    assert sorted(texts) == sorted(row["text"] for row in rows_of(format_1))


def test_further_columns_and_brought_fields_are_carried(format_1, tmp_path):
    manifest = json.loads((format_1 / "manifest.json").read_bytes())
    entry = manifest["shards"][0]
    table = pq.read_table(path := format_1 / entry["path"])
    brought = {"dump": [1, 2], "language": "Klingon", "created": "long ago"}
    further = {
        "metadata": pa.array([json.dumps(brought)] * len(table)),
        "edu": pa.array([0.7] * len(table), pa.float32()),
        "odd": pa.array([float("nan")] * len(table)),
    }
    for name, column in further.items():
        table = table.append_column(name, column)
    pq.write_table(table, path)
    entry |= {"bytes": path.stat().st_size, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    manifest["recipe"]["output"]["annotate"] = True
    (format_1 / "manifest.json").write_text(json.dumps(manifest))
    shutil.copy(path, path.with_name("not-listed.parquet"))

    convert(format_1, tmp_path / "out")
    lines, row = lines_in(tmp_path / "out"), table.to_pylist()[0]
    assert len(lines) == manifest["counts"]["kept"]
    [line] = (line for line in lines if line["id"] == row["id"])
    metadata = line["metadata"]
    assert {*line, *metadata} == {*row, "created", "dump"}
    assert (metadata["edu"], metadata["odd"], metadata["dump"]) == (0.7, None, [1, 2])
    assert metadata["language"] == row["language"]
    assert metadata["metadata"] == {"language": "Klingon", "created": "long ago"}


def test_a_stopped_job_goes_on_and_no_other_joins_it(format_1, tmp_path):
    shards = job.Conversion(str(format_1), "", "jsonl").shards()
    victim, out = Path(shards[-1].location), tmp_path / "out"
    sound = victim.read_bytes()
    victim.write_bytes(sound[::-1])
    with pytest.raises(UserError, match="damaged or changed"):
        convert(format_1, out)
    written = {file: file.stat().st_mtime_ns for file in out.rglob("*.gz")}
    victim.write_bytes(sound)
    with pytest.raises(UserError, match="another conversion"):
        convert(format_1, out, "megatron")
    assert len(convert(format_1, out)) == len(list(out.rglob("*.gz"))) == len(shards)
    assert written and written == {file: file.stat().st_mtime_ns for file in written}
    with pytest.raises(UserError, match="not empty"):
        convert(format_1, out)


def test_mistakes_are_refused_before_any_work(format_1, tmp_path):
    def refused(message, corpus=format_1, out=tmp_path / "out", **options):
        with pytest.raises(UserError, match=message):
            convert(corpus, out, **options)
        assert not Path(out).exists()

    refused("no manifest", corpus=tmp_path)
    refused("outside the corpus", out=format_1 / "jsonl")
    refused("for --to megatron", tokenizer="tok")
    shutil.rmtree(format_1 / "tokens")
    refused("name a --tokenizer", to="megatron")
    manifest = json.loads((format_1 / "manifest.json").read_bytes())
    manifest["recipe"]["output"]["annotate"] = True
    (format_1 / "manifest.json").write_text(json.dumps(manifest))
    refused("--annotate", to="megatron")
    (format_1 / manifest["shards"][0]["path"]).unlink()
    refused("missing")
