import json
import lzma
import random
import sys
from itertools import islice

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import models, pre_tokenizers

from crawlmill.errors import UserError
from tests.trainer.support import documents, invoke
from trainer.data.corpus import hash_limit, list_shards, text_hash
from trainer.tokenizer import fast
from trainer.tokenizer.bpe import special_tokens, train_bpe
from trainer.tokenizer.codec import BOS, EOS, Tokenizer, load_tokenizer
from trainer.tokenizer.extension import extend_bpe
from trainer.tokenizer.sampling import sample_texts

ENGLISH = [row["text"] for row in documents(200) if row["language"] == "en"]
OTHERS = [row["text"] for row in documents(200) if row["language"] != "en"]
BASE = train_bpe(ENGLISH, 320)
EXTENDED = extend_bpe(BASE, [*OTHERS, "unseen words 😀 “é” " * 9], ENGLISH, 130)

WITH_SPECIALS = st.lists(st.text() | st.sampled_from(special_tokens(320))).map("".join)


@given(WITH_SPECIALS, st.sampled_from([BASE, EXTENDED]))
def test_any_text_survives_and_never_becomes_a_special_token(text, tokenizer):
    ids = tokenizer.encode(text)
    assert tokenizer.decode(ids) == text
    assert tokenizer.backend.get_added_tokens_decoder().keys().isdisjoint(ids.tolist())


SCRIPTS = ["é", "語", "река", "ภาษา", "हिन्दी", "عَرَبي", "한글", "😀", "٣", "²", "\U00010940"]
SPACES = [*" \t\n\r\x1c\x85\xa0\u180e\u2003\u200b\ufeff", " ", "  ", "\r\n"]
PIECES = [*SCRIPTS, *SPACES, *"\0'.1", "'s", "'LL", " the", "2024", EOS]
LLAMA3, BYTES = BASE.backend.pre_tokenizer, pre_tokenizers.ByteLevel(add_prefix_space=False)
SMOLLM = pre_tokenizers.Sequence([pre_tokenizers.Digits(individual_digits=True), BYTES])


def mixed_texts(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.randrange(20))) for _ in range(count)]


def across_words(split, **options):
    """Its merges span words, so any other split gives other ids. Most bytes have no token."""
    backend = tokenizers.Tokenizer(models.BPE(**options))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=3000, special_tokens=[BOS, EOS])
    backend.train_from_iterator(mixed_texts(0, 3000), trainer)
    backend.pre_tokenizer = split
    return Tokenizer(backend.to_str(), BOS, EOS)


def assert_the_librarys(documents, tokenizer, texts):
    assert [ids.tolist() for ids in documents] == [tokenizer.encode(t).tolist() for t in texts]


def assert_fast_and_exact(tokenizer, texts):
    assert tokenizer._is_usual
    assert_the_librarys(fast.encode_fast(tokenizer.backend.to_str(), texts), tokenizer, texts)


@pytest.mark.parametrize("split", [LLAMA3, BYTES, SMOLLM])
@pytest.mark.parametrize("ignore_merges", [False, True])
def test_the_fast_encoder_gives_the_librarys_ids(split, ignore_merges):
    tokenizer, texts = across_words(split, ignore_merges=ignore_merges), mixed_texts(1, 2000)
    texts += ["".join(texts), *(piece * 20_000 + "." for piece in (" ", "\n ", "語", "1"))]
    assert_fast_and_exact(tokenizer, texts)
    for hard in ("'ſ", "Z"):  # a contraction only to Unicode, and a byte without a token
        own = [f"{text}{hard}{text}" for text in texts[:200]]
        assert_the_librarys(tokenizer.encode_batch(own), tokenizer, own)


def test_the_two_libraries_agree_on_letters_digits_and_spaces():
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    merges = [(first, second) for first in "a1" for second in alphabet]
    vocabulary = {token: id_ for id_, token in enumerate([*alphabet, *map("".join, merges), EOS])}
    backend = tokenizers.Tokenizer(models.BPE(vocabulary, merges))
    backend.pre_tokenizer = LLAMA3
    tokenizer, rng = Tokenizer(backend.to_str(), EOS, EOS), random.Random(0)
    codes = rng.sample([*range(0xD800), *range(0xE000, 0x34000)], 20_000)
    assert_fast_and_exact(tokenizer, ["".join(f"a{code:c}\n1{code:c}\n" for code in codes)])


def test_other_tokenizers_and_machines_use_the_library(monkeypatch):
    assert not across_words(pre_tokenizers.ByteLevel(add_prefix_space=True))._is_usual
    assert not across_words(BYTES, unk_token=EOS)._is_usual
    monkeypatch.setitem(sys.modules, "fastokens", None)
    tokenizer = train_bpe(OTHERS, 301)
    assert fast.encode_fast(tokenizer.backend.to_str(), OTHERS) is None
    assert_the_librarys(tokenizer.encode_batch(OTHERS), tokenizer, OTHERS)


def test_the_fast_encoder_gives_the_librarys_ids_on_real_text(shared_data):
    with lzma.open(shared_data / "raw/text.jsonl.xz") as file:
        texts = [json.loads(line)["text"][:2000] for line in islice(file, 0, None, 5)]
    assert_fast_and_exact(train_bpe(texts[::4], 3000), texts)


def test_the_split_is_llama_3s():
    parts = BASE.backend.pre_tokenizer.pre_tokenize_str("I'LL pay 12345.\n\n   now")
    assert [part for part, _ in parts] == [
        "I",
        "'LL",
        "Ġpay",
        "Ġ",
        "123",
        "45",
        ".ĊĊ",
        "ĠĠ",
        "Ġnow",
    ]
    assert len(special_tokens(128_256)) == 256


def test_a_sentencepiece_tokenizer_spells_out_special_tokens_and_cuts_nothing(tmp_path):
    pieces = [("<unk>", 0.0), ("</s>", 0.0), *((letter, -5.0) for letter in "▁</s>a")]
    foreign = tokenizers.Tokenizer(models.Unigram(pieces, unk_id=0))
    foreign.pre_tokenizer = pre_tokenizers.Metaspace()
    foreign.add_special_tokens(["<unk>", "</s>"])
    foreign.enable_truncation(2)
    foreign.save(str(tmp_path / "tokenizer.json"))
    tokenizer = load_tokenizer(str(tmp_path))
    assert (tokenizer.bos, tokenizer.eos) == (1, 1)
    assert [foreign.id_to_token(id_) for id_ in tokenizer.encode("a</s>z")] == [*"▁a</s>", "<unk>"]
    with pytest.raises(UserError, match="byte-level BPE"):
        extend_bpe(tokenizer, OTHERS, ENGLISH, 10)


@pytest.mark.parametrize("size", [263, 10**9])
def test_a_vocabulary_has_bounds(size):
    with pytest.raises(UserError, match=r"vocabulary (needs at least|has at most)"):
        train_bpe(ENGLISH, size)


def test_saving_keeps_the_fingerprint_and_other_merges_change_it(tmp_path):
    EXTENDED.save(tmp_path)
    assert load_tokenizer(str(tmp_path)).fingerprint == EXTENDED.fingerprint != BASE.fingerprint
    assert train_bpe(ENGLISH, 320).fingerprint == BASE.fingerprint


@given(
    st.lists(st.text(st.characters(max_codepoint=127)) | st.sampled_from([*"—’“”…€😀", " unseen"]))
)
def test_extension_leaves_english_as_it_was(parts):
    text = "".join(parts)
    assert EXTENDED.encode(text).tolist() == BASE.encode(text).tolist()


def test_extension_shortens_other_languages_and_keeps_every_id():
    before, after = (sum(map(len, each.encode_batch(OTHERS))) for each in (BASE, EXTENDED))
    assert after < before / 3
    assert EXTENDED.size == BASE.size + 130
    assert BASE.backend.get_vocab().items() <= EXTENDED.backend.get_vocab().items()


def test_other_scripts_quoted_in_english_pages_forbid_no_merge():
    russian = ["река течёт " * 3]
    extended = extend_bpe(BASE, russian, ["the word река in a café"], 50)
    assert len(extended.encode("река течёт")) <= 3


def test_extension_keeps_special_tokens_that_follow_the_vocabulary():
    backend = tokenizers.Tokenizer.from_str(BASE.backend.to_str())
    backend.add_special_tokens(["<|last|>"])
    base = Tokenizer(backend.to_str(), BOS, EOS)
    assert extend_bpe(base, OTHERS, ENGLISH, 5).backend.token_to_id("<|last|>") == BASE.size


def test_extension_leaves_real_english_pages_alone(shared_data):
    def pages(name):
        with lzma.open(shared_data / "pages" / f"{name}.jsonl.xz") as file:
            return [json.loads(line)["text"][:4000] for line in islice(file, 126)]

    english = pages("web")
    chinese = [text for text in pages("chinese-and-forums") if text.count("的") > 5]
    base = train_bpe(english[:60], 2000)
    extended = extend_bpe(base, chinese[::2], english[:60], 1000)
    old, new = (each.encode_batch(english[60:]) for each in (base, extended))
    assert sum(map(len, new)) == pytest.approx(sum(map(len, old)), rel=1e-3)
    old, new = (each.encode_batch(chinese[1::2]) for each in (base, extended))
    assert sum(map(len, new)) < 0.6 * sum(map(len, old))


def test_a_tokenizer_learns_from_no_held_out_document(corpus):
    sample = list(sample_texts(list_shards({"web": str(corpus)}), 10**9, held_out=0.5))
    texts = [row["text"] for row in documents(400)]
    assert sorted(sample) == sorted(text for text in texts if text_hash(text) >= hash_limit(0.5))


def test_the_commands_report_characters_per_token_by_language(corpus, tmp_path):
    base, extended = tmp_path / "base", tmp_path / "extended"
    trained = invoke("tokenizer", "train", corpus, "--out", base, "--vocab-size", 300)
    assert [line.split()[0] for line in trained.stdout.splitlines()[3:]] == ["en", "ru", "zh"]
    result = invoke("tokenizer", "extend", corpus, "--tokenizer", base, "--out", extended)
    en, ru, zh = (list(map(float, line.split()[1:3])) for line in result.stdout.splitlines()[3:])
    assert en[0] == en[1] and ru[0] < ru[1] and zh[0] < zh[1]

    again = invoke("tokenizer", "train", corpus, "--out", base)
    assert (again.exit_code, load_tokenizer(str(base)).size) == (2, 300)
