"""The same jobs with other tools, as their users would write them. None imports crawlmill."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def pypdf(folder: str, out: str) -> None:
    from pypdf import PdfReader

    for path in Path(folder).iterdir():
        text = "\n".join(page.extract_text() for page in PdfReader(path).pages)
        Path(out, path.stem).write_text(text)


def _sql(query: str) -> list[Any]:
    import duckdb

    return duckdb.connect(config={"threads": 1}).execute(query).fetchall()


def _quoted(text: str) -> str:
    """DuckDB would import pandas to bind a parameter."""
    return "'" + text.replace("'", "''") + "'"


def count(corpus: str) -> None:
    print(_sql(f"select stage, reason, count(*) from '{corpus}/removed/*.parquet' group by all"))


def find(corpus: str, url: str) -> None:
    files = f"read_parquet(['{corpus}/data/*/*', '{corpus}/removed/*'], union_by_name=true)"
    print(_sql(f"select * exclude (text, spans, date) from {files} where url = {_quoted(url)}"))


def drop(corpus: str, url: str, out: str) -> None:
    [[shard]] = _sql(f"select filename from '{corpus}/data/*/*.parquet' where url = {_quoted(url)}")
    rows = f"from '{shard}' where url is distinct from {_quoted(url)}"
    _sql(f"copy ({rows}) to '{out}/shard.parquet' (compression zstd)")


def jsonl(corpus: str, out: str) -> None:
    _sql(f"copy (from '{corpus}/data/*/*.parquet') to '{out}/all.jsonl.gz' (format json)")


def _texts(corpus: str) -> Iterator[list[str]]:
    import pyarrow.parquet as pq

    for path in Path(corpus).glob("data/*/*.parquet"):
        for batch in pq.ParquetFile(path).iter_batches(256, columns=["text"]):
            yield batch["text"].to_pylist()


def encode(corpus: str, tokenizer: str, out: str) -> None:
    import numpy as np
    from tokenizers import Tokenizer

    loaded: Any = Tokenizer.from_file(f"{tokenizer}/tokenizer.json")
    is_new = hasattr(loaded, "compile")
    encode_batch = loaded.compile().encode_batch if is_new else loaded.encode_batch_fast
    with Path(out, "tokens").open("wb") as file:
        for texts in _texts(corpus):
            for encoding in encode_batch(texts):
                file.write(np.array(encoding.ids, np.uint16).tobytes())


def bpe(corpus: str, like: str, out: str) -> None:
    """With the split of the tokenizer `like`."""
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer, alphabet = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel.alphabet()
    tokenizer.pre_tokenizer = Tokenizer.from_file(f"{like}/tokenizer.json").pre_tokenizer
    trainer = trainers.BpeTrainer(vocab_size=32_768, min_frequency=2, initial_alphabet=alphabet)
    tokenizer.train_from_iterator(_texts(corpus), trainer)
    tokenizer.save(f"{out}/tokenizer.json")


def fasttext(path: str, label: str, out: str) -> None:
    from fasttext import train_supervised

    with Path(out, "train.txt").open("w") as file:
        for row in map(json.loads, Path(path).read_text().splitlines()):
            name = str(round(row[label])) if label == "score" else "_".join(row[label].split())
            print(f"__label__{name}", *row["text"].lower().split(), file=file)
    train_supervised(f"{out}/train.txt", thread=1, verbose=0).save_model(f"{out}/model.bin")


def memmap(corpus: str, tokens: str) -> None:
    """As nanoGPT loads: no documents, no mix, and no epochs."""
    import numpy as np

    path = max(Path(corpus).glob("tokens/*/*.tokens"), key=lambda path: path.stat().st_size)
    ids, rng = np.memmap(path, np.uint16, "r"), np.random.default_rng(0)
    for _ in range(int(tokens) // 8192):
        starts = rng.integers(len(ids) - 4097, size=2)
        for shift in (0, 1):
            np.stack([ids[start : start + 4096].astype(np.int64) for start in starts + shift])


def lm_eval(model: str, questions: str) -> None:
    from lm_eval import simple_evaluate
    from lm_eval.tasks import TaskManager

    task = {
        "task": "questions",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": questions}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "context",
        "doc_to_choice": "choices",
        "doc_to_target": "answer",
        "target_delimiter": "",
        "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
    }
    arguments = {"pretrained": model, "dtype": "float32", "add_bos_token": True}
    tasks = TaskManager(include_defaults=False)
    found = simple_evaluate(
        "hf", arguments, [task], device="cpu", batch_size=16, task_manager=tasks
    )
    print(found["results"])


def generate(model: str, prompt: str, count: str) -> None:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer: Any = AutoTokenizer.from_pretrained(model)
    llama: Any = AutoModelForCausalLM.from_pretrained(model)
    ids = tokenizer(prompt, return_tensors="pt")
    print(tokenizer.decode(llama.generate(**ids, max_new_tokens=int(count), do_sample=False)[0]))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
