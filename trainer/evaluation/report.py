"""What `evaluate` measures of a saved model, and how it is shown."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from crawlmill.errors import UserError
from crawlmill.terminal import table
from trainer.checkpoint import Checkpoint, load_into, weights
from trainer.config.schema import Config
from trainer.data.corpus import list_shards
from trainer.data.dataset import Dataset, named_sources, open_dataset
from trainer.evaluation.choices import choice_losses, read_questions, score_choices
from trainer.evaluation.held_out import openings, score_sources
from trainer.evaluation.needle import needle_accuracy, needles
from trainer.evaluation.scoring import score
from trainer.parallel.cluster import Cluster, join
from trainer.parallel.engine import Engine
from trainer.parallel.layout import Layout
from trainer.run import Run
from trainer.schedule import plan, planned_tokens
from trainer.tokenizer.codec import Tokenizer, load_tokenizer


@dataclass(frozen=True)
class Request:
    step: int | None = None
    bits_per_byte: bool = True
    choices: Sequence[Path] = ()
    needle: bool = False
    length: int | None = None


def evaluate(run: Run, config: Config, request: Request) -> dict[str, Any]:
    """Runs on one device, or under torchrun in the layout of `config.parallel`."""
    if config.data.held_out > (trained := run.config().data.held_out):
        raise UserError(f"data.held_out above the run's {trained} would score training documents")
    question_sets = {str(path): read_questions(path) for path in request.choices}
    folder = run.model(request.step)
    checkpoint = Checkpoint.read(folder)
    length = request.length or checkpoint.context_length
    tokenizer = load_tokenizer(str(run.tokenizer))
    results: dict[str, Any] = {"model": str(folder), "step": checkpoint.progress.step}

    with join(config.runtime) as cluster:
        layout = Layout.of(config, cluster.size) if cluster.size > 1 else Layout()
        engine = Engine(checkpoint.model, config.runtime, layout, cluster)
        load_into(weights(engine.model), folder / "model")
        scorer = partial(score, engine)
        if request.bits_per_byte or request.needle:
            dataset = _held_out_data(run, config, tokenizer, cluster)
        if request.bits_per_byte:
            scores = score_sources(scorer, dataset, length, config.eval.tokens)
            results["sources"] = {source: asdict(found) for source, found in scores.items()}
        if request.needle:
            text = openings(dataset, length, config.eval.tokens)
            accuracy = needle_accuracy(
                scorer, needles(tokenizer, text, length, config.eval.needles)
            )
            results["needle"] = {
                "length": length,
                "tests": config.eval.needles,
                "accuracy": accuracy,
            }
        for name, questions in question_sets.items():
            found = score_choices(questions, choice_losses(scorer, tokenizer, questions, length))
            results.setdefault("choices", {})[name] = asdict(found)
    return results


def _held_out_data(run: Run, config: Config, tokenizer: Tokenizer, cluster: Cluster) -> Dataset:
    names = [*planned_tokens(plan(config)), *config.data.sources]
    dataset = open_dataset(
        list_shards(config.data.corpora),
        tokenizer,
        config.data,
        named_sources(config.data, names),
        seed=0,
        cache=str(run.tokens),
        spread=cluster.spread,
    )
    if not any(stream.tokens for stream in dataset.held_out.values()):
        raise UserError("the corpus has no held-out document; --no-bits-per-byte skips them")
    return dataset


def render(results: dict[str, Any]) -> str:
    parts = [f"{results['model']}, step {results['step']:,}"]
    if "sources" in results:
        rows = [
            [
                name,
                f"{s['documents']:,}",
                f"{s['tokens']:,}",
                f"{s['loss']:.4f}",
                f"{s['bits_per_byte']:.4f}",
            ]
            for name, s in results["sources"].items()
        ]
        parts.append(table(["source", "documents", "tokens", "loss", "bits per byte"], rows))
    if "choices" in results:
        keys = ["accuracy", "accuracy_norm", "answer_nll"]
        rows = [
            [name, f"{s['questions']:,}", *(f"{s[key]:.4f}" for key in keys)]
            for name, s in results["choices"].items()
        ]
        parts.append(table(["multiple choice", "questions", *keys], rows))
    if needle := results.get("needle"):
        parts.append(
            f"needle at {needle['length']:,} tokens: {needle['accuracy']:.0%} of {needle['tests']}"
        )
    return "\n\n".join(parts)
