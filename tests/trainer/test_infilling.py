import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from crawlmill.errors import UserError
from tests.trainer.support import documents, invoke, small_config, write_corpus
from trainer.config.data import Fim
from trainer.data import infilling
from trainer.data.corpus import list_shards
from trainer.data.dataset import named_sources, open_dataset
from trainer.pretrain import pretrain
from trainer.run import Run
from trainer.tokenizer.bpe import train_bpe
from trainer.tokenizer.codec import FIM_TOKENS, Tokenizer

TOKENIZER = train_bpe([row["text"] for row in documents(50)], 400)
PREFIX, SUFFIX, MIDDLE = TOKENIZER.fim_tokens


def reassembled(ids):
    """From the tokens alone, as a model's user would."""
    pieces, sample = [], None
    for token in [*ids, TOKENIZER.eos]:
        if token == PREFIX:
            sample = [[]]
        elif sample is None:
            pieces.append(token)
        elif token in (SUFFIX, MIDDLE):
            sample.append([])
        elif token == TOKENIZER.eos:
            prefix, suffix, middle = sample
            pieces, sample = pieces + prefix + middle + suffix, None
        else:
            sample[-1].append(token)
    return TOKENIZER.decode(pieces)


@given(
    st.lists(st.text() | st.sampled_from([*FIM_TOKENS, "<|end_of_text|>", "\n"])).map("".join),
    st.builds(
        Fim,
        rate=st.sampled_from([0.5, 1]),
        spm=st.sampled_from([0, 0.5, 1]),
        window=st.integers(1, 80),
        max_middle=st.integers(1, 80),
    ),
)
def test_every_sample_reassembles_to_its_source(text, fim):
    [ids] = infilling.encode_batch([text], TOKENIZER, fim)
    assert reassembled(ids.tolist()) == text


def test_the_rates_and_the_cap_on_the_middle():
    samples = [infilling.rearranged(f"{n:08}" * 999, TOKENIZER, Fim()) for n in range(2000)]
    cut = [parts for parts in samples if parts[0] == PREFIX]
    assert len(cut) == pytest.approx(1000, abs=70)
    assert sum(parts[1] == SUFFIX for parts in cut) == pytest.approx(len(cut) / 2, abs=50)
    assert max(len(parts[-1]) for parts in cut) == 4000


def test_only_the_named_sources_training_text_is_cut(corpus, tmp_path):
    config = small_config(corpus, "data.fim.code.rate=1")
    sources = named_sources(config.data, ["code", "general"])
    shards = list_shards(config.data.corpora)
    dataset = open_dataset(shards, TOKENIZER, config.data, sources, seed=0, cache=str(tmp_path))

    def read(stream):
        return [
            span.read(TOKENIZER.bos, TOKENIZER.eos)[1:-1].tolist() for span in stream.documents()
        ]

    cut, plain = read(dataset.training["code"]), read(dataset.held_out["code"])
    assert all(ids[0] == PREFIX for ids in cut)
    assert not any(PREFIX in ids for ids in plain + read(dataset.training["general"]))
    code = [row["text"] for row in documents(400) if row["domain"] == "code"]
    assert sorted(map(reassembled, cut + plain)) == sorted(code)


def test_a_tokenizer_without_the_tokens_is_refused():
    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(["a b"], special_tokens=["</s>"], show_progress=False)
    with pytest.raises(UserError, match="needs a tokenizer with the tokens"):
        _ = Tokenizer(backend.to_str(), "</s>", "</s>").fim_tokens


def test_generate_fills_a_gap(staged_run, tmp_path):
    letters = "abcdefghijkl"
    rows = [row | {"text": letters + chr(0x4E00 + n)} for n, row in enumerate(documents(1500))]
    settings = ["data.fim.all={rate: 1, spm: 0}", "tokenizer.vocab_size=264", "train.steps=250"]
    config = small_config(
        write_corpus(tmp_path / "corpus", rows), *settings, "train.batch_tokens=512"
    )
    pretrain(config, run := Run(tmp_path / "run"))
    filled = invoke("generate", run.path, "abc", "--suffix", "hijkl一", "--temperature=0")
    assert filled.stdout == "abcdefghijkl一\n"
    assert "trained with data.fim" in invoke("generate", staged_run.path, "a", "--suffix=b").stderr
