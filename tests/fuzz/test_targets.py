"""The fuzzer's seeds and findings, and a few cheap mutations of them, without the fuzzer."""

import random

import pytest

from tests.fuzz.seeds import seeds
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_and_their_splices(name):
    inputs, draw = seeds(name), random.Random(0)
    assert len(inputs) > 5
    for data in inputs:
        TARGETS[name](data)
    for _ in range(200):
        head, tail = draw.choices(inputs, k=2)
        TARGETS[name](head[: draw.randint(0, len(head))] + tail[draw.randint(0, len(tail)) :])
