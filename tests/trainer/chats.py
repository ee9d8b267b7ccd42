"""Small sets of conversations and pairs, and runs of post-training on them."""

import json
import random

from trainer.post.training import post_train
from trainer.run import Run

WORDS = ["river", "runs", "past", "old", "mill", "slowly", "dawn"]
EXACT = ["runtime={device: cpu, precision: float32}", "optimizer={lr: 3e-3, eps: 1e-5}"]


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def pairs(count):
    """The chosen reply is a number, and the rejected one is words. Some have an earlier turn."""
    draw = random.Random(0)
    for number in range(count):
        earlier = [user("the mill"), assistant("4")] if number % 3 == 0 else []
        yield {
            "prompt": [*earlier, user(f"{' '.join(draw.sample(WORDS, 2))} {number}")],
            "chosen": [assistant(draw.choice("123"))],
            "rejected": [assistant(" ".join(draw.sample(WORDS, draw.randint(1, 5))))],
        }


def conversations(count):
    sides = ("chosen", "chosen", "rejected")
    return [
        {"prompt": p["prompt"], "completion": p[sides[n % 3]]} for n, p in enumerate(pairs(count))
    ]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def trained(stage, parent, data, path, *settings, nproc=1):
    post_train(stage, str(parent), [data], run := Run(path), None, [*EXACT, *settings], nproc)
    return run
