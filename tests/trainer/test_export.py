import shutil
import subprocess

import gguf
import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.trainer.models import logits, saved_engine
from tests.trainer.support import invoke, small_config
from trainer.data.packing import Piece, pack
from trainer.export import export
from trainer.pretrain import pretrain
from trainer.run import Run
from trainer.tokenizer.codec import load_tokenizer

TEXT = "the river runs past река 河水 x^2 + y " * 6


def assert_same_logits(run, step, folder, kind="LlamaForCausalLM"):
    model, problems = AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    assert type(model).__name__ == kind and not any(problems.values())
    ids = AutoTokenizer.from_pretrained(folder)(TEXT, return_tensors="pt").input_ids
    tokenizer = load_tokenizer(str(run.path))
    assert ids[0].tolist() == [tokenizer.bos, *tokenizer.encode(TEXT)]
    batch = pack([Piece.of(np.append(ids[0].numpy(), 0))], ids.shape[1])
    ours = logits(saved_engine(run.model(step)).model, batch)
    torch.testing.assert_close(ours, model(ids).logits[0], atol=1e-4, rtol=0)
    return model


@pytest.mark.parametrize(("step", "rope"), [(8, "default"), (None, "llama3")])
def test_transformers_gives_the_same_logits(step, rope, staged_run, tmp_path):
    export(staged_run, step, tmp_path, "float32")
    assert (
        assert_same_logits(staged_run, step, tmp_path).config.rope_parameters["rope_type"] == rope
    )


def test_a_tied_model_with_its_own_head_size_exports_in_several_files(corpus, tmp_path):
    run = Run(tmp_path / "run")
    pretrain(small_config(corpus, "model={tie_embeddings: true, head_dim: 24}"), run)
    export(run, None, tmp_path / "out", "float32", file_bytes=100_000)
    assert len(list(tmp_path.glob("out/*.safetensors"))) > 2
    assert_same_logits(run, None, tmp_path / "out")


def test_greedy_text_is_that_of_transformers(staged_run, tmp_path):
    assert invoke("export", staged_run.path, "--out", tmp_path).exit_code == 0
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    ids = model.generate(**tokenizer("the river", return_tensors="pt"), max_new_tokens=12)
    ours = invoke("generate", staged_run.path, "the river", "--temperature=0", "--max-tokens=12")
    assert ours.stdout == tokenizer.decode(ids[0], skip_special_tokens=True) + "\n"


def test_bfloat16_is_an_option_and_a_used_folder_is_kept(staged_run, tmp_path):
    assert invoke("export", staged_run.path, "--out", tmp_path, "--dtype=bfloat16").exit_code == 0
    assert invoke("export", staged_run.path, "--out", tmp_path).exit_code == 2
    exported = AutoModelForCausalLM.from_pretrained(tmp_path).lm_head.weight
    assert torch.equal(exported, saved_engine(staged_run.final).model.output_weight.bfloat16())


@pytest.fixture(scope="module")
def normed_run(corpus, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("normed"))
    pretrain(
        small_config(corpus, "model={qk_norm: true, tie_embeddings: true}", "train.steps=40"), run
    )
    return run


def test_a_model_with_qk_norm_is_exported_as_qwen3(normed_run, tmp_path):
    export(normed_run, None, tmp_path, "float32")
    assert_same_logits(normed_run, None, tmp_path, "Qwen3ForCausalLM")


def test_a_gguf_file_has_every_weight_and_token(staged_run, tmp_path):
    assert invoke("export", staged_run.path, "--out", tmp_path, "--gguf").exit_code == 0
    reader, model = gguf.GGUFReader(tmp_path / "model.gguf"), saved_engine(staged_run.final).model
    tensors = {tensor.name: tensor.data for tensor in reader.tensors}
    assert len(tensors) == len(model.state_dict()) + 1 and "rope_freqs.weight" in tensors
    queries = model.layers[1].self_attn.q_proj.weight.detach().numpy()
    assert (tensors["blk.1.attn_q.weight"][:4] == queries[[0, 8, 1, 9]]).all()
    assert len(reader.fields["tokenizer.ggml.tokens"].data) == model.config.vocabulary


@pytest.mark.skipif(not shutil.which("llama-simple"), reason="needs llama.cpp")
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", ["staged_run", "normed_run"])
def test_greedy_text_is_that_of_llama_cpp(name, dtype, request, tmp_path):
    export(run := request.getfixturevalue(name), None, tmp_path, dtype, gguf=True)
    prompt = "река 河水 x^2 + 12345 the river"
    command = ["llama-simple", "-m", tmp_path / "model.gguf", "-n", "8", prompt]
    theirs = subprocess.run(command, capture_output=True, check=True).stdout.decode(
        errors="replace"
    )
    ours = invoke("generate", run.path, prompt, "--temperature=0", "--max-tokens=8").stdout
    assert theirs.removeprefix("<|begin_of_text|>").strip() == ours.strip()
