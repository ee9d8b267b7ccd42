import json
import random
from collections import Counter
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlmill.errors import UserError
from tests.trainer.support import documents, small_config, write_corpus
from trainer.data import loader, passes, stream, token_cache
from trainer.data.corpus import Shard, list_shards
from trainer.data.dataset import open_dataset, planned_sources
from trainer.data.packing import IGNORED
from trainer.data.stream import read_pieces, read_spans
from trainer.schedule import plan
from trainer.tokenizer.bpe import train_bpe

ROWS = documents(400)
TOKENIZER = train_bpe([row["text"] for row in ROWS], 400)


def opened(config, cache):
    sources = planned_sources(config)
    shards = list_shards(config.data.corpora)
    return open_dataset(
        shards, TOKENIZER, config.data, sources, seed=config.train.seed, cache=str(cache)
    )


def texts(source):
    spans = list(source.documents())
    return [TOKENIZER.decode(ids) for ids in read_spans(spans, TOKENIZER.bos, TOKENIZER.eos)]


def both_sides(dataset, name):
    return sorted(texts(dataset.training[name]) + texts(dataset.held_out[name]))


def read(source, position, length):
    pieces = read_pieces(list(source.spans(position, length)), TOKENIZER.bos, TOKENIZER.eos)
    return np.concatenate([[piece.inputs, piece.targets] for piece in pieces], axis=1)


@pytest.fixture(scope="module")
def dataset(corpus, tmp_path_factory):
    return opened(small_config(corpus, "data.mix={all: 1, code: 1}"), tmp_path_factory.mktemp("t"))


@pytest.mark.parametrize("small_windows", [False, True])
def test_each_epoch_predicts_every_token_once_in_a_new_order(
    small_windows, corpus, tmp_path, monkeypatch
):
    if small_windows:
        monkeypatch.setattr(token_cache, "BLOCK_DOCUMENTS", 16)
        monkeypatch.setattr(stream, "WINDOW_BLOCKS", 3)
    source = opened(small_config(corpus, "data.held_out=0"), tmp_path).training["all"]
    rows = [read(source, start, 37) for start in range(0, 2 * source.tokens, 37)]
    inputs, targets = np.concatenate(rows, axis=1)[:, : 2 * source.tokens]
    ends = np.flatnonzero(targets == TOKENIZER.eos) + 1
    seen = [TOKENIZER.decode(ids) for ids in np.split(targets, ends[:-1])]
    first, second = seen[: len(ROWS)], seen[len(ROWS) :]
    assert sorted(first) == sorted(second) == sorted(row["text"] for row in ROWS)
    assert first != second
    previous = np.roll(targets, 1)
    assert (inputs == np.where(previous == TOKENIZER.eos, TOKENIZER.bos, previous)).all()


@given(st.integers(0, 10**12), st.integers(1, 80), st.integers(1, 80))
def test_a_stream_reads_the_same_wherever_it_is_cut(dataset, position, first, second):
    source = dataset.training["code"]
    parts = [read(source, position, first), read(source, position + first, second)]
    assert (np.concatenate(parts, axis=1) == read(source, position, first + second)).all()


def test_held_out_text_never_trains_even_as_a_copy_in_another_corpus(corpus, dataset, tmp_path):
    copies = [row | {"id": f"copy-{row['id']}"} for row in ROWS]
    random.Random(0).shuffle(copies)
    copy = write_corpus(tmp_path / "copy", copies, shard_rows=33)
    config = small_config(corpus, "train.seed=7")
    config = config.model_copy(
        update={
            "data": config.data.model_copy(update={"corpora": {"a": str(corpus), "b": str(copy)}})
        }
    )
    both = opened(config, tmp_path)
    held_out = set(texts(dataset.held_out["all"]))
    assert 20 < len(held_out) < 60
    assert set(texts(both.held_out["all"])) == held_out
    assert held_out.isdisjoint(texts(both.training["all"]))


def test_the_order_follows_the_seed_and_not_the_layout_of_shards(corpus, dataset, tmp_path):
    relaid = write_corpus(tmp_path / "relaid", ROWS[::-1], shard_rows=47)
    order = texts(dataset.training["all"])
    assert texts(opened(small_config(relaid), tmp_path).training["all"]) == order
    assert texts(opened(small_config(corpus, "train.seed=1"), tmp_path).training["all"]) != order


@given(st.integers(1, 7), st.integers(1, 200), st.integers(1, 4))
def test_ranks_together_read_the_rows_of_one_rank(corpus, dataset, ranks, micro, multiple):
    stage = replace(plan(small_config(corpus))[0], mix={"all": 2, "code": 1})

    def second_step(slot):
        return next(islice(loader.steps(dataset, stage, slot, {}, {}), 1, None)).batches

    def rows(batches):
        real = np.concatenate([batch.targets[batch.targets != IGNORED] for batch in batches])
        return sorted(real.reshape(-1, stage.seq_len).tolist())

    shares = [second_step(loader.Slot(rank, ranks, micro, multiple)) for rank in range(ranks)]
    batches = [batch for share in shares for batch in share]
    assert rows(batches) == rows(second_step(loader.Slot()))
    assert len({len(share) for share in shares}) == len({len(b.inputs) for b in batches}) == 1
    assert len(batches[0].inputs) % multiple == 0


@pytest.mark.parametrize("steps", [9, 300])
def test_a_stage_shuffles_its_rows_and_leaves_no_gap(steps, corpus, dataset):
    stage = replace(plan(small_config(corpus))[0], steps=steps, mix={"all": 2, "code": 1})
    taken = list(islice(loader.steps(dataset, stage, loader.Slot(), {"all": 7}, {}), steps))
    rows = np.concatenate([step.batches[0].targets for step in taken]).reshape(-1, 32).tolist()
    in_order = [
        read(dataset.training[name], start + position, 32)[1].tolist()
        for name, start in (("all", 7), ("code", 0))
        for position in range(0, sum(step.drawn[name] for step in taken), 32)
    ]
    assert sorted(rows) == sorted(in_order) and rows[0] != in_order[0]


@given(st.lists(st.integers(1, 100), min_size=1, max_size=6), st.integers(1, 300))
def test_dealing_keeps_every_source_within_two_rows_of_its_share(weights, rows):
    shares = {str(number): weight / sum(weights) for number, weight in enumerate(weights)}
    order = loader.deal(shares, {}, rows)
    assert all(abs(order.count(name) - share * rows) < 2 for name, share in shares.items())
    half = rows // 2
    assert loader.deal(shares, Counter(order[:half]), rows - half) == order[half:]


@pytest.mark.parametrize(
    ("rule", "matches"),
    [
        ("{domain: [code, math]}", lambda row: row["domain"] != "general"),
        ("{language: zh}", lambda row: row["language"] == "zh"),
        ("{except_language: [en, zh]}", lambda row: row["language"] == "ru"),
        ("{topic: Sports}", lambda row: row["topic"] == "sports"),
        ("{min_quality: 0.7}", lambda row: row["quality_score"] in (0.7, 0.9)),
        ("{max_quality: 0.7}", lambda row: row["quality_score"] == 0.1),
        ("{corpus: web, min_tokens: 50}", lambda row: len(TOKENIZER.encode(row["text"])) >= 50),
    ],
)
def test_a_source_selects_by_column(rule, matches, corpus, tmp_path):
    dataset = opened(small_config(corpus, f"data.sources.s={rule}", "data.mix={s: 1}"), tmp_path)
    assert both_sides(dataset, "s") == sorted(row["text"] for row in ROWS if matches(row)) != []


def test_a_downsampled_topic_keeps_its_share_and_the_rest_stays(corpus, tmp_path):
    dataset = opened(small_config(corpus, "data.downsample_topics.sports=0.25"), tmp_path)
    topics = {row["text"]: row["topic"] for row in ROWS}
    kept, present = Counter(map(topics.get, both_sides(dataset, "all"))), Counter(topics.values())
    assert kept.pop("sports") / present.pop("sports") == pytest.approx(0.25, abs=0.1)
    assert kept == present
    assert dataset.unused_tokens > 0


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("data.downsample_topics.sport=0.5", "did you mean 'sports'"),
        ("data.sources.all.corpus=wbe", "did you mean 'web'"),
        ("data.first_use_bytes=10", "crawlmill tokenize"),
    ],
)
def test_data_that_cannot_be_opened_names_the_cause(setting, cause, corpus, tmp_path):
    with pytest.raises(UserError, match=cause):
        opened(small_config(corpus, setting), tmp_path)


@pytest.mark.parametrize(
    ("pattern", "damage", "cause"),
    [
        ("corpus/manifest.json", lambda path: path.unlink(), "has not finished"),
        ("corpus/manifest.json", lambda path: path.write_text("{"), "damaged"),
        (
            "corpus/manifest.json",
            lambda path: path.write_text('{"format_version": 9}'),
            "version 9",
        ),
        (
            "corpus/manifest.json",
            lambda path: path.write_text(json.dumps({"format_version": 1, "shards": []})),
            "no documents",
        ),
        ("corpus/data/zh/*", lambda path: path.unlink(), "cannot read the shard"),
        ("corpus/data/zh/*", lambda path: path.write_bytes(b"other"), "another hash"),
        ("v1-*/*.tokens", lambda path: path.write_bytes(b"ab"), "delete it to tokenize again"),
    ],
)
def test_damage_is_found_before_training(pattern, damage, cause, tmp_path):
    config = small_config(write_corpus(tmp_path / "corpus", documents(20)))
    if pattern.startswith("v1"):
        opened(config, tmp_path)
    damage(next(tmp_path.glob(pattern)))
    with pytest.raises(UserError, match=cause):
        opened(config, tmp_path)


def test_a_shard_that_changed_after_it_was_tokenized_is_refused(tmp_path, monkeypatch):
    config, cache = small_config(write_corpus(tmp_path / "web", ROWS)), tmp_path / "cache"
    opened(config, cache)
    shard = next(tmp_path.glob("web/data/en/*"))
    shard.write_bytes(content := shard.read_bytes())  # as when the corpus is copied
    opened(config, cache)
    with monkeypatch.context() as patch:
        patch.setattr(Shard, "verify", lambda _: pytest.fail("hashed again"))
        opened(config, cache)
    shard.write_bytes(content[:99] + bytes([content[99] ^ 1]) + content[100:])
    with pytest.raises(UserError, match="damaged or changed"):
        opened(config, cache)


def test_the_best_documents_can_be_repeated_but_are_held_out_once(corpus, dataset, tmp_path):
    repeated = opened(small_config(corpus, "data.repeat_by_quality={0.9: 3, 0.7: 2}"), tmp_path)
    times = {row["text"]: {0.7: 2, 0.9: 3}.get(row["quality_score"], 1) for row in ROWS}
    order = texts(repeated.training["all"])
    assert Counter(order) == {text: times[text] for text in texts(dataset.training["all"])}
    assert sum(a == b for a, b in pairwise(order)) < 10
    assert texts(repeated.held_out["all"]) == texts(dataset.held_out["all"])


def test_formats_are_selected_and_downsampled_where_shards_have_them(corpus, tmp_path):
    rows = [row | {"format": ["News", "tutorial"][n % 2]} for n, row in enumerate(ROWS)]
    labelled, news = write_corpus(tmp_path / "web", rows), sorted(r["text"] for r in rows[::2])
    for setting in ("data.sources.all.format=news", "data.downsample_formats={tutorial: 0}"):
        assert both_sides(opened(small_config(labelled, setting), tmp_path), "all") == news
    with pytest.raises(UserError, match="the corpus has no format labels"):
        opened(small_config(corpus, setting), tmp_path)


def test_a_sample_tells_the_size_of_each_source(corpus, dataset):
    config = small_config(corpus, "data.mix={all: 1, code: 1}")
    assert passes.estimated(config, TOKENIZER) == passes.counted(dataset)


def test_a_source_selects_by_any_column_of_the_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(token_cache, "BLOCK_DOCUMENTS", 16)
    rows = [row | {"minutes": n % 7 or None, "Kind": "ABC"[n % 3]} for n, row in enumerate(ROWS)]
    corpus, key = write_corpus(tmp_path / "web", rows), "data.sources.all.columns"
    config = small_config(corpus, key + "={minutes: {min: 2, max: 4}, Kind: [a, B]}")
    wanted = [row["text"] for row in rows if row["minutes"] in (2, 3, 4) and row["Kind"] != "C"]
    assert both_sides(opened(config, tmp_path), "all") == sorted(wanted)
    for rule, cause in (("{hours: a}", "no column 'hours'"), ("{Kind: {min: 1}}", "cannot select")):
        with pytest.raises(UserError, match=cause):
            opened(small_config(corpus, f"{key}={rule}"), tmp_path)


def test_a_corpus_that_only_flags_its_junk_is_refused(tmp_path):
    manifest = write_corpus(tmp_path, ROWS[:9]) / "manifest.json"
    recipe = {"recipe": {"output": {"annotate": True}}}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | recipe))
    with pytest.raises(UserError, match="removed_by is null"):
        list_shards({"web": str(tmp_path)})
