import json
import random

import pytest

from classifiers import fasttext_model
from classifiers.bag import MARK, bag_of_words
from classifiers.examples import Example, read_examples
from classifiers.scoring import best_labels, load_model, scores
from crawlmill.errors import UserError
from transforms.document import Document, Text
from transforms.quality import Quality
from transforms.text.content import Content

GOOD = "the theory of the cell explains how living things grow and divide over time"
BAD = "click here to buy our cheap deals and win a free prize with your order today"


def texts(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        share = rng.random()
        words = (rng.choice((GOOD if rng.random() < share else BAD).split()) for _ in range(14))
        yield {"text": " ".join(words), "score": round(5 * share, 1), "language": "en"}


@pytest.fixture(scope="module")
def sets(tmp_path_factory, write_jsonl):
    folder = tmp_path_factory.mktemp("sets")
    return write_jsonl(folder / "train.jsonl", texts(0, 200)), write_jsonl(
        folder / "test.jsonl", texts(1, 60)
    )


def test_regression_is_repeatable_and_plain_fasttext_reads_it(classifier, sets, tmp_path):
    import fasttext

    for name in "ab":
        assert "quality model for en" in classifier("train", sets[0], "--out", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    report = json.loads(classifier("eval", tmp_path / "a", sets[1]))
    assert report["spearman"] > 0.8
    assert report["mean_absolute_error"] < 0.7
    assert fasttext.load_model(str(tmp_path / "a")).predict([GOOD])[0] == [["__label__5"]]


def test_a_model_that_is_cut_off_is_refused(classifier, sets, tmp_path):
    classifier("train", sets[0], "--out", tmp_path / "whole.bin")
    whole = (tmp_path / "whole.bin").read_bytes()
    for size in range(4, len(whole)):
        (tmp_path / "cut.bin").write_bytes(whole[:size])
        assert fasttext_model._is_cut_off(tmp_path / "cut.bin")
    with pytest.raises(UserError, match="is cut off"):
        load_model(str(tmp_path / "cut.bin"))


@pytest.mark.parametrize("qnorm", [False, True])
def test_a_model_with_a_quantised_output_is_whole(qnorm, tmp_path):
    import fasttext

    (tmp_path / "train.txt").write_text("".join(f"__label__{n} w{n}\n" for n in range(300)))
    # Fewer threads would leave a part of the matrix uninitialised.
    model = fasttext.train_supervised(str(tmp_path / "train.txt"), dim=4, thread=11, verbose=0)
    model.quantize(qout=True, qnorm=qnorm)
    model.save_model(str(tmp_path / "model.ftz"))
    assert len(fasttext_model.load(tmp_path / "model.ftz").labels) == 300


def test_positive_and_negative_sets(classifier, write_jsonl, tmp_path):
    good = write_jsonl(tmp_path / "good.jsonl", (r for r in texts(0, 200) if r["score"] > 3))
    bad = write_jsonl(tmp_path / "bad.jsonl", (r for r in texts(0, 200) if r["score"] < 2))
    both = ["--positive", good, "--negative", bad]
    classifier("train", *both, "--out", tmp_path / "m.bin", "--languages", "en,DEU")
    assert json.loads(classifier("eval", tmp_path / "m.bin", *both))["auc"] > 0.95
    model = load_model(str(tmp_path / "m.bin"))
    assert model.languages == ("de", "en")
    assert [round(score) for score in scores(model, [GOOD, BAD])] == [1, 0]


def test_vectors_carry_weights_to_unseen_words(classifier, write_jsonl, tmp_path):
    rows = [{"text": "cat dog", "topic": "Pets"}, {"text": "bus car", "topic": "Road traffic"}]
    vectors = tmp_path / "words.vec"
    vectors.write_text("6 2\ncat 1 0 \ndog 1 0\nHamster 1 0\nbus 0 1\ncar 0 1\nlorry 0 1\n")
    path = write_jsonl(tmp_path / "topics.jsonl", rows * 5)
    classifier("train", path, "--out", tmp_path / "m.bin", "--vectors", vectors)
    found = best_labels(load_model(str(tmp_path / "m.bin")), ["a hamster", "LORRY!"])
    assert [label for label, _ in found] == ["pets", "road_traffic"]


def test_labels_of_the_code_and_math_rubrics_make_one_model(classifier, write_jsonl, tmp_path):
    samples = {"code": "def main return", "math": "lemma proof integral", "general": "rain today"}
    files = [
        write_jsonl(
            tmp_path / f"{rubric}.jsonl",
            (
                {"text": f"{text} {n}", "domain": domain if domain == rubric else "general"}
                for domain, text in samples.items()
                for n in range(4)
            ),
        )
        for rubric in ("code", "math")
    ]
    assert "from 12 examples" in classifier("train", *files, "--out", tmp_path / "m.bin")
    assert json.loads(classifier("eval", tmp_path / "m.bin", *files))["accuracy"] == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '\ufeff{"Text": "a, b", "Score": "2"}\r\n\r\n'),
        ("a.json", '\n[{"text": "a, b",\n "score": 2}]'),
        ("a.CSV", '\ufeff\r\nText ; Score\r\n"a, b"; 2 \r\n;\r\n'),
        ("a.tsv", "text\tscore\na, b\t2\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_examples([tmp_path / name], "score") == [Example("a, b", "2")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a", "score": 1}\n{"text": "b"', "line 2: expected a JSON object"),
        ('{"text": "a", "score": "2,5"}', "line 1: the score '2,5' is not a number"),
        ('{"text": "a", "label": 1}', "give --task; its keys are 'text', 'label'"),
        ('{"body": "a", "score": 1}', "expected a string in 'text'"),
        ('{"text": "a", "score": 1}', "at least two labels"),
        ("", "no examples"),
    ],
)
def test_mistakes(classifier, tmp_path, content, message):
    (path := tmp_path / "labels.jsonl").write_text(content)
    with pytest.raises(UserError, match=message):
        classifier("train", path, "--out", tmp_path / "m.bin")


def test_text_cannot_spell_what_fasttext_acts_on():
    words = bag_of_words(f"</s> __label__5 {MARK} a\0b\n中文").decode().split()
    assert words[:8] == ["s", "label", "5", "crawlmill", "bag", "a", "b", "中"]


def test_a_file_that_is_no_model(tmp_path):
    (path := tmp_path / "m.bin").write_text("<html>")
    with pytest.raises(UserError, match="not a fastText model"):
        fasttext_model.load(path)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """A RoBERTa of two small layers, with random weights."""
    import torch
    from transformers import RobertaConfig, RobertaForMaskedLM, RobertaTokenizer

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("base")
    tokenizer = RobertaTokenizer().train_new_from_iterator([GOOD, BAD] * 9, 400)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 514}
    config = RobertaConfig(
        vocab_size=len(tokenizer),
        num_hidden_layers=2,
        num_attention_heads=2,
        pad_token_id=tokenizer.pad_token_id,
        **sizes,
    )
    RobertaForMaskedLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def tuned(classifier, sets, base):
    out = base.with_name("tuned")
    options = ["--learning-rate", 3e-3, "--epochs", 6, "--max-tokens", 16]
    classifier("train", sets[0], "--base", base, "--out", out, *options)
    return out


def test_a_fine_tuned_regression_learns(classifier, sets, tuned):
    assert json.loads(classifier("eval", tuned, sets[1]))["spearman"] > 0.75


def test_a_fine_tuned_classifier_learns(classifier, write_jsonl, base, tmp_path):
    rows = [{"text": GOOD, "topic": "science"}, {"text": BAD, "topic": "shopping"}] * 16
    path = write_jsonl(tmp_path / "topics.jsonl", rows)
    options = ["--learning-rate", 1e-2, "--epochs", 20, "--frozen-layers", 1]
    classifier("train", path, "--base", base, "--out", tmp_path / "m", *options)
    assert json.loads(classifier("eval", tmp_path / "m", path))["accuracy"] == 1


def test_a_score_does_not_depend_on_its_batch(tuned):
    model, batch = load_model(str(tuned)), [GOOD, BAD * 200, "", "</s> <pad>"]
    assert scores(model, batch) == [scores(model, [text])[0] for text in batch]


def test_the_transformer_sees_only_what_fasttext_lets_through(tuned, base):
    stage = Quality(transformer=str(tuned), transformer_min_score=9, min_score=0.5)
    assert {"panel.npz", "model.safetensors"} <= {path.name for path in stage.model_files()}
    pairs = [(GOOD, "en"), (BAD, "en"), (GOOD, "de")]
    documents = [Document("", Text(Content(text)), language=code) for text, code in pairs]
    reasons = [removal and removal.reason for removal in stage.check_batch(documents)]
    assert reasons == ["low_transformer_score", "low_quality", None]
    assert ["quality_transformer" in d.notes for d in documents] == [True, False, False]
    assert documents[0].quality_score > 4
    with pytest.raises(UserError, match="is no classifier"):
        Quality(transformer=str(base), transformer_min_score=1).model_files()
