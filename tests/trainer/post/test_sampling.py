import json
import shutil
from collections import Counter

import numpy as np
import pytest
import torch

from tests.trainer import chats
from tests.trainer.models import CONFIG, logits, new_engine
from tests.trainer.support import invoke
from trainer.chat.replies import Replier
from trainer.data.packing import Piece, pack
from trainer.generate import Sampling, choose, sample_many

PROMPTS = [[5, 9, 2, 7, 7], [3], [8, 1, 4]]
QUESTIONS = [{"question": f"river mill {n}", "answer": f"#### {n % 4 + 1}"} for n in range(8)]


def replies(model, prompts, limits, sampling, **more):
    found = {}
    for step in sample_many(model, prompts, limits, 100, sampling, **more):
        for number, token in step.items():
            found.setdefault(number, []).append(token)
    return [found[number] for number in sorted(found)]


@pytest.mark.parametrize("changes", [{}, {"positions": "alibi", "kv_heads": 1}])
def test_a_batch_decodes_as_each_prompt_does_without_a_cache(changes):
    model = new_engine(CONFIG.model_copy(update=changes)).model
    found = replies(model, PROMPTS, [3, 40, 6], Sampling(0), copies=2)
    assert list(map(len, found)) == [3, 3, 40, 40, 6, 6]
    for number, new in enumerate(found):
        piece = Piece.of(np.array(PROMPTS[number // 2] + new))
        assert (
            logits(model, pack([piece], len(piece)))[-len(new) :, :100].argmax(-1).tolist() == new
        )


def test_a_reply_does_not_depend_on_its_batch():
    model, more = new_engine().model, {"copies": 4, "stops": range(15)}
    together = replies(model, PROMPTS, [12] * 3, Sampling(), **more)
    assert together == [r for p in PROMPTS for r in replies(model, [p], [12], Sampling(), **more)]
    assert len(set(map(tuple, together))) == 12
    assert len(set(map(len, together))) > 3
    assert all(min(reply[:-1], default=99) >= 15 for reply in together)


@pytest.mark.parametrize(("top_p", "kept"), [(1, 4), (0.85, 3), (0.6, 2), (0.1, 1)])
def test_tokens_are_drawn_from_the_nucleus_in_proportion(top_p, kept):
    chances, count = torch.tensor([0.15, 0.5, 0.05, 0.3]), 8000
    scores = (0.5 * chances.log()).expand(count, -1)
    drawn = choose(scores, Sampling(0.5, top_p), [np.random.default_rng(0)] * count)
    expected = chances * (chances >= chances.topk(kept).values[-1])
    shares = drawn.bincount(minlength=4) / count
    torch.testing.assert_close(shares, expected / expected.sum(), atol=0.02, rtol=0)
    assert not shares[expected == 0].any()


def sample(model, out, *options, rows=QUESTIONS):
    prompts = chats.write_rows(out.with_name("prompts.jsonl"), rows)
    sizes = ["--max-tokens", 6, "-k", 8, "--batch-replies", 16, "--temperature", 1]
    return invoke("sample", model.path, "--prompts", prompts, "--out", out, *sizes, *options)


def outputs(folder):
    return [chats.read_lines(folder / name) for name in ("sft.jsonl", "pairs.jsonl")]


def test_only_right_answers_are_kept_and_everything_is_counted(tuned, tmp_path):
    rows = [*QUESTIONS, QUESTIONS[0], {"question": "河" * 2000, "answer": 1}]
    assert sample(tuned, tmp_path / "out", "--function", "final_answer", rows=rows).exit_code == 0
    best, pairs = outputs(tmp_path / "out")
    right = {row["question"]: row["answer"][-1] for row in QUESTIONS}
    assert len(best) >= 3 <= len(pairs)
    for question, reply in (row["messages"] for row in best):
        assert reply["content"][-1] == right[question["content"]]
    for pair in pairs:
        assert pair["chosen"][-1] == right[pair["prompt"][0]["content"]] != pair["rejected"]
    counts = Counter(json.loads((tmp_path / "out/summary.json").read_text()))
    assert (counts["prompts"], counts["prompts_repeated"], counts["prompts_too_long"]) == (10, 1, 1)
    assert counts["prompts_without_a_good_reply"] == 8 - len(best) >= 2
    assert counts["replies"] == 64 > counts["replies_cut"]


def test_sampling_resumes_and_another_scorer_draws_nothing_again(
    tuned, judge, tmp_path, monkeypatch
):
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    sample(tuned, whole, "--reward", judge.path)
    assert sum(row["messages"][-1]["content"].isdecimal() for row in outputs(whole)[0]) >= 7
    shutil.copytree(whole, cut, ignore=shutil.ignore_patterns("summary.json", "sft.*", "pairs.*"))
    for journal in (cut / "work").iterdir():
        journal.write_bytes((content := journal.read_bytes())[: len(content) * 2 // 3])
    sample(tuned, cut, "--reward", judge.path, rows=QUESTIONS[::-1])
    assert outputs(cut) == outputs(whole)

    monkeypatch.setattr(Replier, "draw", lambda *_: pytest.fail("drew again"))
    (source := tmp_path / "mine.py").write_text("def score(reply, row): return row['missing']")
    failed = sample(tuned, cut, "--function", f"{source}:score")
    assert failed.exit_code == 2
    assert "prompts.jsonl, line" in failed.stderr
    source.write_text("def score(reply, row): return -len(reply)")
    assert sample(tuned, cut, "--function", f"{source}:score").exit_code == 0
    assert [p["score_chosen"] for p in outputs(cut)[1]] == [-1] * len(outputs(cut)[1]) != []
    assert "other seed" in sample(tuned, cut, "--reward", judge.path, "--seed", 1).stderr


def test_a_reply_that_was_cut_is_never_kept(tuned, judge, tmp_path):
    result = sample(tuned, tmp_path / "out", "--reward", judge.path, "--max-tokens", 1)
    assert (result.exit_code, outputs(tmp_path / "out")) == (0, [[], []])
