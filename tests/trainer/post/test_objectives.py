"""The three losses against TRL's, and under other layouts and a resume."""

import pytest
import torch
import torch.nn.functional as F
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

from tests.trainer import chats
from tests.trainer.models import new_engine, saved_engine
from tests.trainer.support import metrics, rewound
from trainer.export import export
from trainer.objectives.dpo import Dpo
from trainer.post.training import new_objective
from trainer.pretrained.weights import public_name
from trainer.progress import Progress
from trainer.run import Run
from trainer.schedule import plan

STAGES = ("sft", "reward", "dpo")
PAIRS = list(chats.pairs(8))
ONE_BATCH = ["post.held_out=0", "train={steps: 2, batch_tokens: 9999}", "checkpoint.every=1"]
SHORT = ["train={steps: 4, batch_tokens: 400, dropout: 0.1}", "checkpoint={every: 2}"]


@pytest.fixture(scope="module")
def exported(tuned, tmp_path_factory):
    export(tuned, None, folder := tmp_path_factory.mktemp("hub"), "float32")
    return folder


def after_one_step(stage, rows, exported, folder, *settings):
    """Our loss at the second step, and the weights that it had, in transformers."""
    data = chats.write_rows(folder / "rows.jsonl", rows)
    run = chats.trained(stage, exported, data, folder / "run", *ONE_BATCH, *settings)
    if stage == "reward":
        model = AutoModelForSequenceClassification.from_pretrained(exported, num_labels=1)
    else:
        model = AutoModelForCausalLM.from_pretrained(exported)
    ours = saved_engine(run.checkpoint(1)).model.state_dict()
    score = {"score.weight": ours.pop("score.weight")[None]} if stage == "reward" else {}
    model.load_state_dict({public_name(name): w for name, w in ours.items()} | score)
    return metrics(run, "loss")[1], model


@pytest.mark.parametrize("stage", STAGES)
def test_the_loss_is_that_of_trl(stage, exported, tmp_path):
    import trl
    from datasets import Dataset

    rows = chats.conversations(8) if stage == "sft" else PAIRS
    plain = "post={nll: 0, mask_formatting: false}"
    ours, model = after_one_step(stage, rows, exported, tmp_path, plain)
    name = {"sft": "SFT", "reward": "Reward", "dpo": "DPO"}[stage]
    arguments = getattr(trl, f"{name}Config")(
        tmp_path, use_cpu=True, bf16=False, report_to=[], per_device_eval_batch_size=len(rows)
    )
    more = {"ref_model": AutoModelForCausalLM.from_pretrained(exported)} if stage == "dpo" else {}
    theirs = getattr(trl, f"{name}Trainer")(
        model,
        args=arguments,
        train_dataset=Dataset.from_list(rows),
        eval_dataset=Dataset.from_list(rows),
        processing_class=AutoTokenizer.from_pretrained(exported),
        **more,
    ).evaluate()["eval_loss"]
    assert ours == pytest.approx(theirs, abs=1e-4)
    assert abs(ours - 0.6931) > 0.01


def test_dpo_masks_the_formatting_and_adds_the_nll_of_the_chosen_reply(exported, tmp_path):
    ours, policy = after_one_step("dpo", PAIRS, exported, tmp_path)
    reference = AutoModelForCausalLM.from_pretrained(exported)
    tokenizer = AutoTokenizer.from_pretrained(exported)

    @torch.no_grad()
    def log_chances(model, pair, side):
        prompt = tokenizer.apply_chat_template(pair["prompt"], add_generation_prompt=True)
        reply = tokenizer.encode(pair[side][0]["content"], add_special_tokens=False)
        logits = model(torch.tensor([prompt["input_ids"] + reply[:-1]])).logits[0, -len(reply) :]
        return -F.cross_entropy(logits, torch.tensor(reply), reduction="none")

    def loss(pair):
        chosen, rejected = (
            (log_chances(policy, pair, side) - log_chances(reference, pair, side)).sum()
            for side in ("chosen", "rejected")
        )
        nll = -log_chances(policy, pair, "chosen").mean()
        return float(-F.logsigmoid(0.1 * (chosen - rejected)) + 0.2 * nll)

    assert ours == pytest.approx(sum(map(loss, PAIRS)) / len(PAIRS), abs=1e-4)


@pytest.fixture(scope="module")
def alone(base, data, tmp_path_factory):
    return {
        s: chats.trained(s, base.path, data[s], tmp_path_factory.mktemp(s), *SHORT) for s in STAGES
    }


def assert_same_training(run, expected):
    for key in ("loss", "grad_norm", "held_out_loss", "tokens"):
        assert metrics(run, key) == pytest.approx(metrics(expected, key), abs=1e-4, rel=1e-4), key


@pytest.mark.parametrize(
    ("stage", "layout"),
    [
        *((stage, "runtime.micro_batch_tokens=40") for stage in STAGES),
        *((stage, "parallel.pipeline=2") for stage in STAGES),
        ("sft", "parallel.context=2"),
        ("sft", "parallel.tensor=2"),
        ("reward", "parallel.tensor=2"),
        ("dpo", "parallel.context=2"),
    ],
)
def test_two_ranks_train_as_one_does(stage, layout, alone, base, data, tmp_path):
    run = chats.trained(stage, base.path, data[stage], tmp_path, *SHORT, layout, nproc=2)
    assert_same_training(run, alone[stage])


@pytest.mark.parametrize("stage", STAGES)
def test_a_resume_repeats_the_run_with_its_rows_in_any_order(
    stage, alone, base, data, tmp_path, monkeypatch
):
    run = rewound(alone[stage], tmp_path / "run", step=2)
    moved = chats.write_rows(tmp_path / "moved.jsonl", chats.read_lines(data[stage])[::-1])
    monkeypatch.setattr(Dpo, "parent", None)  # the reference has been scored
    chats.trained(stage, base.path, moved, run.path, *SHORT)
    assert metrics(run, "loss") == metrics(alone[stage], "loss")


def test_the_sizes_of_a_compiled_run_are_fixed_and_an_epoch_has_each_example_once(
    base, data, tmp_path
):
    settings = ["runtime={compile: true, micro_batch_tokens: 150}", "train.batch_tokens=400"]
    objective, _ = new_objective(
        "sft", str(base.path), [data["sft"]], Run(tmp_path), None, settings
    )
    objective.prepare(None, new_engine(micro_batch_tokens=150))
    steps = list(objective.steps(plan(objective.config)[0], Progress()))
    batches = [batch for step in steps for batch in step.batches]
    assert len({len(batch.inputs) for batch in batches}) == 1
    numbers, count = [n for batch in batches for n in batch.examples], len(objective.training)
    assert sorted(numbers[:count]) == sorted(numbers[count:]) == list(range(count))
    assert numbers[:count] != numbers[count:]
