"""Does a round of post-training help? Sorting six letters, which a tiny model half knows.

The model learns from a few solved examples. One round then samples replies to unsolved prompts,
keeps those that the checker passes, and trains with the default settings. The control takes as
many more steps on the solved examples.

    python -m benchmarks.post_task FOLDER
"""

import json
import random
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from crawlmill.atomic import new_folder, write_json
from trainer.chat.model import ChatModel
from trainer.chat.replies import Replier
from trainer.checkpoint import weights
from trainer.config.model import ModelConfig
from trainer.config.post import SampleConfig
from trainer.experiments.intervals import difference
from trainer.export import architecture
from trainer.model.llama import Llama
from trainer.post.answers import final_answer
from trainer.post.rounds import Rounds, run_rounds
from trainer.post.training import post_train
from trainer.pretrained.weights import public_name, write_files
from trainer.run import Run
from trainer.tokenizer.bpe import train_bpe

LETTERS, SEEDS = "abcdefghijkl", range(3)
SIZES = {"solved": 150, "prompts": 3000, "test": 500}
SHAPE = ModelConfig(layers=2, dim=64, ffn_dim=128, heads=4, kv_heads=4, vocab_size=320)
FIRST_LESSON = ["train={steps: 130, batch_tokens: 768}", "optimizer.lr=4e-3"]


def write_rows(path: Path, rows: Iterable[object]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_task(folder: Path) -> dict[str, Path]:
    """No two questions have the same letters, so no test answer is ever seen in training."""
    draw, rows = random.Random(0), dict[str, str]()
    while len(rows) < sum(SIZES.values()):
        letters = draw.choices(LETTERS, k=6)
        rows[" ".join(sorted(letters))] = " ".join(letters)
    left = [{"question": question, "answer": answer} for answer, question in rows.items()]
    draw.shuffle(left)
    return {
        name: write_rows(folder / f"{name}.jsonl", [left.pop() for _ in range(size)])
        for name, size in SIZES.items()
    }


def write_random_model(out: Path, seed: int) -> None:
    (model := Llama(SHAPE)).initialise(seed)
    with new_folder(out) as folder:
        train_bpe([f" {' '.join(LETTERS)}\n\n", "user", "assistant"] * 2, 317).save(folder)
        write_json(folder / "config.json", architecture(SHAPE, context_length=64))
        write_files([{public_name(k): w for k, w in weights(model).items()}], folder, 10**9)


def marks(model: Path, test: Path) -> list[bool]:
    greedy = SampleConfig(replies=1, temperature=0, max_tokens=12, precision="float32")
    prompts = (replier := Replier(ChatModel(str(model)), greedy)).read([test])
    replies = replier.draw(prompts)
    return [final_answer(reply.text, p.row) for p, [reply] in zip(prompts, replies, strict=True)]


def one_seed(files: dict[str, Path], folder: Path, seed: int) -> dict[str, list[bool]]:
    write_random_model(folder / "random", seed)
    start, own = folder / "start", [f"train.seed={seed}", "post.held_out=0"]
    post_train(
        "sft", str(folder / "random"), [files["solved"]], Run(start), None, own + FIRST_LESSON
    )
    seeded = ({"train.seed": seed},)
    sampling = SampleConfig(replies=8, max_tokens=12, batch_replies=1024, seed=seed)
    plan = Rounds(
        prompts=(files["prompts"],),
        function="final_answer",
        sample=sampling,
        sft=seeded,
        dpo=seeded,
    )
    last = run_rounds(str(start), plan, folder / "rounds")
    train = (tuned := Run(folder / "rounds/round-1/sft")).config().train
    own += [f"train={{steps: {train.steps}, batch_tokens: {train.batch_tokens}}}"]
    post_train("sft", str(start), [files["solved"]], Run(folder / "control"), None, own)
    models = {"start": start, "control": folder / "control", "SFT": tuned.path, "SFT, DPO": last}
    return {name: marks(model, files["test"]) for name, model in models.items()}


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    folder.mkdir(parents=True)
    files = write_task(folder)
    seeds = [one_seed(files, folder / f"seed-{seed}", seed) for seed in SEEDS]
    right = {name: np.array([seed[name] for seed in seeds], float) for name in seeds[0]}
    for name, found in right.items():
        gain = difference(found, right["start"], np.ones(SIZES["test"]))
        by_seed = ", ".join(f"{share:.1%}" for share in found.mean(1))
        print(
            f"{name}: {by_seed}; gain {gain.value:+.1%} (95%: {gain.low:+.1%} to {gain.high:+.1%})"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
