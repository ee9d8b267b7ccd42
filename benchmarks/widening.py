"""The figures of docs/widening.md: `python -m benchmarks.widening DATA`. It needs 5 GB of disk."""

import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import transformers
import typer

from benchmarks.measure import measure
from classifiers.building.sources import rows
from trainer.widen.command import widen

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS, TOKENS = 16, 256


def load(name: str | Path, **options: Any) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(name, **options).requires_grad_(False)


def perplexity(model: Any, texts: list[torch.Tensor]) -> float:
    return float(torch.stack([model(ids, labels=ids).loss for ids in texts]).mean().exp())


def main(data: Path) -> None:
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    texts = [
        tokenizer(row["text"], return_tensors="pt").input_ids[:, :TOKENS]
        for row in islice(rows(data / "labels/edu-quality.jsonl.xz"), TEXTS)
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        widen(SMOL, folder / "720", 720)
        old, new = (load(m, dtype=torch.float32)(texts[0]).logits for m in (SMOL, folder / "720"))
        print(f"576 to 720: largest logit difference {(old - new).abs().max():.1e}")

        for kind in ("nf4", "fp4"):
            config = transformers.BitsAndBytesConfig(
                load_in_4bit=True, bnb_4bit_quant_type=kind, bnb_4bit_use_double_quant=kind == "nf4"
            )
            load(SMOL, quantization_config=config).save_pretrained(folder / kind)
            widen(str(folder / kind), folder / f"wide-{kind}", 864)
            old, new = load(folder / kind), load(folder / f"wide-{kind}")
            print(f"{kind}, 576 to 864: {perplexity(old, texts):.2f}, {perplexity(new, texts):.2f}")
            print(ascii(tokenizer.decode(new.generate(texts[0][:, :12], max_new_tokens=12)[0])))

        shapes = transformers.MistralConfig(num_hidden_layers=3)  # the defaults are Mistral-7B's
        model = transformers.AutoModelForCausalLM.from_config(shapes, dtype=torch.bfloat16)
        model.save_pretrained(folder / "mistral")
        command = [sys.executable, "-m", "trainer", "widen", folder / "mistral"]
        cost = measure([*command, "--hidden-size=4896", "--out", folder / "4896"], folder / "log")
        print(f"4,096 to 4,896: {cost}\n{(folder / 'log').read_text()}")


if __name__ == "__main__":
    typer.run(main)
