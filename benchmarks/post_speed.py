"""Real tokens a second of SFT against TRL's, and of sampling against transformers' `generate`.

All sides get the same model, conversations, prompts, batches and precision. Padding does not
count, nor does loading or saving. TRL has its defaults, and then packing.

    python -m benchmarks.post_speed DATA      # the folder with sft.jsonl.xz and gsm8k.jsonl.xz
"""

import json
import random
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback
from trl import SFTConfig, SFTTrainer

from benchmarks.post_task import write_rows
from crawlmill.rows import Row, read_rows
from trainer.chat.model import ChatModel
from trainer.chat.replies import Replier, fastest
from trainer.config.post import SampleConfig
from trainer.post.training import post_train
from trainer.pretrained.origin import find_origin
from trainer.run import Run

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONVERSATIONS, PROMPTS = 16, 8
TRL_BATCH, TRL_LENGTH = 8, 1024
SAMPLING = SampleConfig(replies=8, max_tokens=96)


class StepTimer(TrainerCallback):
    seconds = 0.0

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self.seconds -= time.perf_counter()

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.seconds += time.perf_counter()


def trl_sft(model: str, rows: list[Row], folder: Path, packing: bool) -> float:
    quiet: dict[str, Any] = {"report_to": [], "save_strategy": "no", "disable_tqdm": True}
    settings = SFTConfig(str(folder), num_train_epochs=1, use_cpu=True, packing=packing, **quiet)
    timer = StepTimer()
    data = Dataset.from_list(rows)
    trainer: Any = SFTTrainer(model, settings, train_dataset=data, callbacks=[timer])
    trainer.train()
    return sum(map(len, trainer.train_dataset["input_ids"])) / timer.seconds


def our_sft(model: str, rows: list[Row], folder: Path) -> float:
    chat: Any = AutoTokenizer.from_pretrained(model)
    path = write_rows(folder / "sft.jsonl", rows)
    lengths = [len(chat.apply_chat_template(row["messages"])["input_ids"]) for row in rows]
    batch = sum(min(length, TRL_LENGTH) for length in lengths) * TRL_BATCH // len(rows) + 1
    settings = ["post={epochs: 1, held_out: 0}", f"train.batch_tokens={batch}"]
    settings.append(f"train.seq_len={TRL_LENGTH}")
    post_train("sft", model, [path], run := Run(folder / "run"), None, settings)
    steps = [json.loads(line) for line in run.metrics_file.read_text().splitlines()]
    return steps[-1]["tokens"] / sum(s["batch_tokens"] / s["tokens_per_second"] for s in steps)


def their_sampling(model: str, rows: list[Row]) -> float:
    tokenizer = AutoTokenizer.from_pretrained(model, padding_side="left")
    llama: Any = AutoModelForCausalLM.from_pretrained(model, dtype=fastest(SAMPLING).precision)
    talks = [[{"role": "user", "content": row["question"]}] for row in rows]
    inputs: Any = tokenizer.apply_chat_template(
        talks, add_generation_prompt=True, padding=True, return_tensors="pt"
    )
    torch.manual_seed(0)
    started = time.perf_counter()
    new = llama.generate(
        **inputs,
        do_sample=True,
        top_k=0,
        top_p=SAMPLING.top_p,
        temperature=SAMPLING.temperature,
        max_new_tokens=SAMPLING.max_tokens,
        num_return_sequences=SAMPLING.replies,
    )[:, inputs["input_ids"].shape[1] :]
    seconds, is_end = time.perf_counter() - started, (new == tokenizer.eos_token_id).long()
    return int((is_end.cumsum(1) - is_end == 0).sum()) / seconds


def our_sampling(model: str, rows: list[Row], folder: Path) -> float:
    replier = Replier(ChatModel(model), SAMPLING)
    prompts, _ = replier.read([write_rows(folder / "prompts.jsonl", rows)]), replier.llama
    started = time.perf_counter()
    tokens = sum(reply.tokens for replies in replier.draw(prompts) for reply in replies)
    return tokens / (time.perf_counter() - started)


def main(data: Path) -> None:
    model = str(find_origin(MODEL).folder)
    everything = [row for _, row in read_rows(data / "sft.jsonl.xz")]
    talks = random.Random(0).sample(everything, CONVERSATIONS)
    questions = [row for _, row in islice(read_rows(data / "gsm8k.jsonl.xz"), PROMPTS)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The peers go first, since our commands retune the allocator for the whole process.
        padded, packed = (trl_sft(model, talks, folder, packing) for packing in (False, True))
        theirs = their_sampling(model, questions)
        sampled, trained = our_sampling(model, questions, folder), our_sft(model, talks, folder)
    print(f"{torch.get_num_threads()} threads, tokens a second")
    print(f"SFT {trained:.0f}; TRL {padded:.0f} ({trained / padded:.2f}x)")
    print(f"SFT {trained:.0f}; TRL with packing {packed:.0f} ({trained / packed:.2f}x)")
    print(f"sampling {sampled:.0f}; generate {theirs:.0f} ({sampled / theirs:.2f}x)")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
