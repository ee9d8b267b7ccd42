import gzip
import json
import math
from functools import partial

import numpy as np
import pytest
import torch.nn.functional as F
from torch import from_numpy

from crawlmill.errors import UserError
from tests.trainer.models import logits, new_engine, random_pieces, saved_engine
from tests.trainer.support import documents, invoke
from trainer.data.corpus import hash_limit, text_hash
from trainer.data.packing import IGNORED, Piece, pack
from trainer.evaluation.choices import Question, choice_losses, read_questions, score_choices
from trainer.evaluation.needle import needles
from trainer.evaluation.scoring import score
from trainer.generate import Sampling, sample
from trainer.tokenizer.codec import load_tokenizer

QUESTION = {
    "context": "the river",
    "choices": [" runs past", " колесо 水轮 os [!] QZ"],
    "answer": 0,
}
LINE = json.dumps(QUESTION, ensure_ascii=False)


def plain_nll(model, tokens, scored=None):
    piece = Piece.of(np.array(tokens), scored)
    found = logits(model, pack([piece], len(piece)))
    return F.cross_entropy(found, from_numpy(piece.targets), reduction="sum").item()


def test_scores_do_not_depend_on_how_pieces_are_batched():
    pieces = random_pieces([5, 40, 1, 12, 12, 3])
    engine = new_engine(micro_batch_tokens=20)
    expected = [plain_nll(engine.model, [*piece.inputs, piece.targets[-1]]) for piece in pieces]
    assert score(engine, pieces).nll == pytest.approx(expected, abs=1e-4)


def test_only_the_greedy_continuation_counts_as_found():
    engine, prompt = new_engine(), [5, 6, 7]
    greedy = prompt + list(sample(engine.model, prompt, 4, 128, Sampling(temperature=0)))
    wrong = [*greedy[:-1], greedy[-1] ^ 1]
    pieces = [Piece.of(np.array(tokens), scored=4) for tokens in (greedy, wrong)]
    assert score(engine, pieces).greedy.tolist() == [True, False]


def test_needles_lie_at_every_depth_and_only_their_answer_is_scored(staged_run):
    tokenizer = load_tokenizer(str(staged_run.path))
    hay = {"all": [Piece.of(tokenizer.encode("old mill " * 9))]}
    depths = []
    for test in needles(tokenizer, hay, length=300, count=3):
        answer = tokenizer.decode(test.targets[test.targets != IGNORED])
        assert (len(test), len(answer)) == (300, 6)
        depths.append(tokenizer.decode(test.inputs).index(f" is{answer}."))
    assert depths[0] < 40 < depths[1] < depths[2]
    with pytest.raises(UserError, match="too short"):
        needles(tokenizer, hay, length=10, count=1)


def test_bits_per_byte_is_that_of_whole_held_out_documents(staged_run):
    result = invoke("evaluate", staged_run.path, "--json", "--needle", "--set", "eval.tokens=1e9")
    results = json.loads(result.stdout)
    tokenizer, model = load_tokenizer(str(staged_run.path)), saved_engine(staged_run.final).model
    texts = [row["text"] for row in documents(400) if row["language"] != "en"]
    texts = [text for text in texts if text_hash(text) < hash_limit(0.1)]
    nats = sum(
        plain_nll(model, [tokenizer.bos, *tokenizer.encode(t), tokenizer.eos]) for t in texts
    )
    found = results["sources"]["multilingual"]
    assert found["documents"] == len(texts)
    assert found["bits_per_byte"] == pytest.approx(
        nats / math.log(2) / len("".join(texts).encode())
    )
    assert results["needle"] == {"length": 132, "tests": 2, "accuracy": 0}


@pytest.mark.parametrize("length", [132, 6])
def test_a_choice_is_scored_after_its_context_cut_from_the_left(length, staged_run):
    tokenizer, engine = load_tokenizer(str(staged_run.path)), saved_engine(staged_run.final)
    spaced = Question(context="at dawn the river ", choices=["runs", "past an"], answer=0)
    [losses] = choice_losses(partial(score, engine), tokenizer, [spaced], length)
    context = [tokenizer.bos, *tokenizer.encode("at dawn the river")]
    endings = [tokenizer.encode(ending).tolist() for ending in (" runs", " past an")]
    expected = [plain_nll(engine.model, (context + e)[-length - 1 :], len(e)) for e in endings]
    assert losses == pytest.approx(expected, abs=1e-4)


def test_normalised_accuracy_divides_by_characters():
    question = Question(context="", choices=[" ab", " abcdefgh"], answer=1)
    found = score_choices([question], [np.array([2.0, 4.0])])
    assert (found.accuracy, found.accuracy_norm, found.answer_nll) == (0, 1, 0.5)


def test_the_command_scores_a_file_of_questions(staged_run, tmp_path):
    path = tmp_path / "set.jsonl.gz"
    path.write_bytes(gzip.compress(f"{LINE}\r\n\r\n{LINE}".encode("utf-8-sig")))
    result = invoke("evaluate", staged_run.path, "--choices", path)
    assert result.stdout.splitlines()[-1].split()[1:3] == ["2", "1.0000"]


def test_the_public_question_sets_are_read(shared_data):
    sets = [read_questions(path) for path in sorted((shared_data / "evals").iterdir())]
    assert [len(questions) for questions in sets] == [299, 570, 1838]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "line 2: expected a JSON object"),
        (json.dumps(QUESTION | {"answer": 2}), "line 2: .*from 0 to 1"),
        (json.dumps(QUESTION | {"answer": "A"}), "line 2: answer"),
        (json.dumps(QUESTION | {"choices": ["a", " "]}), "line 2: choices: 1"),
        (json.dumps({"question": "?"}), "line 2: context"),
    ],
)
def test_a_bad_question_is_named_by_its_line(line, cause, tmp_path):
    (tmp_path / "set.jsonl").write_text(f"{LINE}\n{line}\n", encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        read_questions(tmp_path / "set.jsonl")
