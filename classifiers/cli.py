"""The `crawlmill classifier` commands. Each imports what it needs, so that `--help` is quick."""

import json
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from crawlmill.errors import UserError

if TYPE_CHECKING:
    from classifiers.examples import Example

app = typer.Typer(help="Label texts, and train and evaluate classifiers.", no_args_is_help=True)


class TaskName(StrEnum):
    LANGUAGE = "language"
    QUALITY = "quality"
    DOMAIN = "domain"
    TOPIC = "topic"


Files = Annotated[
    list[Path] | None, typer.Argument(help="JSON Lines, CSV or Parquet with `text` and a label.")
]
TaskOption = Annotated[
    TaskName | None, Option(help="What the model tells; by default, what the label's key says.")
]
LabelColumn = Annotated[str | None, Option(help="The label's key, if not the task's own.")]
Positive = Annotated[list[Path] | None, Option(help="Good texts, in place of labelled files.")]
Negative = Annotated[list[Path] | None, Option(help="Ordinary texts, to go with --positive.")]
_TUNING = "Fine-tuning, with --base"


@app.command()
def label(
    files: Annotated[list[Path], typer.Argument(help="A corpus, or files with `text`.")],
    out: Annotated[Path, Option(help="The JSON Lines file to write, or to continue.")],
    model: Annotated[str, Option(help="An instruct model, or its name at the endpoint.")],
    rubric: Annotated[str, Option(help="quality, code, math, topic or a YAML file.")] = "quality",
    limit: Annotated[int | None, Option(min=1, help="Label an even sample of this size.")] = None,
    max_chars: Annotated[int, Option(min=1, help="How much of a text the model sees.")] = 4000,
    endpoint: Annotated[
        str | None, Option(help="An OpenAI-compatible server. Its key goes in OPENAI_API_KEY.")
    ] = None,
    concurrency: Annotated[int, Option(min=1, help="Requests to it at a time.")] = 8,
    retries: Annotated[int, Option(min=0, help="Retries of a request that fails.")] = 6,
    reply_tokens: Annotated[int, Option(min=1, help="Most tokens of its reply.")] = 2048,
    request: Annotated[str, Option(help="More of the request, as JSON.")] = "{}",
) -> None:
    """Have a language model judge texts by a rubric."""
    from classifiers.labelling.judges import EndpointJudge, Judge, LocalJudge
    from classifiers.labelling.rubric import load_rubric
    from classifiers.labelling.run import label_texts

    chosen = load_rubric(rubric)
    judge: Judge
    if endpoint:
        try:
            options = {**json.loads(request)}
        except (ValueError, TypeError):
            raise UserError("--request must be a JSON object") from None
        judge = EndpointJudge(chosen, model, endpoint, options, retries, reply_tokens)
    else:
        judge, concurrency = LocalJudge(chosen, model), 1
    counts = label_texts(
        files, out, chosen, judge, model, limit=limit, max_chars=max_chars, concurrency=concurrency
    )
    print(
        f"{out}: {counts['labelled']} labelled, {counts['unreadable']} without a readable answer, "
        f"{counts['earlier']} from earlier runs"
    )


@app.command()
def train(
    out: Annotated[Path, Option(help="The model file to write; with --base, a folder.")],
    files: Files = None,
    task: TaskOption = None,
    label_column: LabelColumn = None,
    positive: Positive = None,
    negative: Negative = None,
    languages: Annotated[
        str | None, Option(help="Those it may judge, as `en,de`; by default the examples' own.")
    ] = None,
    vectors: Annotated[
        str | None, Option(help="Word vectors (.vec), which help fastText on few examples.")
    ] = None,
    base: Annotated[
        str | None, Option(help="Fine-tune this encoder, such as distilbert/distilroberta-base.")
    ] = None,
    epochs: Annotated[int, Option(min=1, rich_help_panel=_TUNING)] = 3,
    learning_rate: Annotated[float, Option(min=1e-9, rich_help_panel=_TUNING)] = 5e-5,
    batch_size: Annotated[int, Option(min=1, rich_help_panel=_TUNING)] = 16,
    max_tokens: Annotated[int, Option(min=8, max=512, rich_help_panel=_TUNING)] = 512,
    frozen_layers: Annotated[int, Option(min=0, rich_help_panel=_TUNING)] = 0,
    seed: int = 0,
) -> None:
    """Fit a fastText model, or fine-tune an encoder, on labelled texts."""
    from classifiers import tasks
    from classifiers.files import model_file
    from classifiers.languages import language_code
    from classifiers.train_bag import train_bag
    from classifiers.train_fasttext import train_fasttext
    from classifiers.train_transformer import FineTuning, train_transformer

    if out.exists():
        raise UserError(f"{out} exists; delete it or choose another --out")
    name, examples = _examples(files, task, label_column, positive, negative)
    if len({example.label for example in examples}) < 2:
        raise UserError("training needs examples of at least two labels")
    if (base and vectors) or (name == "language" and (base or vectors)):
        raise UserError("--base and --vectors go neither together nor with a language model")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise UserError(f"cannot write {out}: {error.strerror}") from None

    if name == "language":
        train_fasttext(tasks.language_views(examples, seed), out, tasks.LANGUAGE, seed)
        print(f"{out}: {len({example.label for example in examples})} languages")
        return
    spec = tasks.TASKS[name]
    codes = sorted(set(map(language_code, languages.split(",")))) if languages else None
    codes = codes or tasks.main_languages(examples)
    if base:
        tuning = FineTuning(base, epochs, learning_rate, batch_size, max_tokens, frozen_layers)
        train_transformer(examples, out, tuning, spec.regression, codes, seed)
    else:
        known = model_file(vectors) if vectors else None
        train_bag(examples, out, spec.penalty, spec.regression, codes, known)
    judged = ", ".join(codes) or "the languages that a recipe names"
    print(f"{out}: a {name} model for {judged}, from {len(examples)} examples")


@app.command("eval")
def evaluate(
    model: Annotated[str, typer.Argument(help="A fastText or transformers model.")],
    files: Files = None,
    task: TaskOption = None,
    label_column: LabelColumn = None,
    positive: Positive = None,
    negative: Negative = None,
    good_label: Annotated[
        str | None, Option(help="For quality: the label of good text, if labels are no numbers.")
    ] = None,
) -> None:
    """Score a model on labelled texts that it was not trained on, as JSON."""
    from classifiers import fasttext_model, scoring
    from classifiers.evaluate import classification_report, regression_report
    from classifiers.files import model_file
    from classifiers.language_id import identify
    from classifiers.tasks import TASKS

    name, examples = _examples(files, task, label_column, positive, negative)
    texts, truth = [e.text for e in examples], [e.label for e in examples]
    if TASKS[name].regression:
        scores = scoring.scores(scoring.load_model(model), texts, good_label)
        report = regression_report(list(map(float, truth)), scores)
    else:
        if name == "language":
            found = identify(fasttext_model.load(model_file(model)), texts)
        else:
            found = scoring.best_labels(scoring.load_model(model), texts)
        report = classification_report(truth, [label for label, _ in found])
    print(json.dumps(report, indent=2))


def _examples(
    files: list[Path] | None,
    task: str | None,
    label_column: str | None,
    positive: list[Path] | None,
    negative: list[Path] | None,
) -> tuple[str, list["Example"]]:
    """The task's name, and its examples."""
    from classifiers.examples import read_examples, read_set
    from classifiers.tasks import TASKS, merge_domains

    if positive and negative and not files and task in (None, "quality"):
        return "quality", read_set(positive, "1") + read_set(negative, "0")
    if positive or negative or not files:
        raise UserError("give labelled files, or, for quality, both --positive and --negative")
    name = str(task or _task_of(files[0], label_column))
    examples = read_examples(files, label_column or TASKS[name].label_column, TASKS[name].label)
    return name, merge_domains(examples) if name == "domain" else examples


def _task_of(path: Path, label_column: str | None) -> str:
    from classifiers.tasks import TASKS
    from crawlmill.rows import keys_of, read_rows

    place, row = next(read_rows(path), (str(path), None))
    if row is None:
        raise UserError(f"{path} holds no examples")
    keys = [label_column.lower()] if label_column else row
    names = [name for name, task in TASKS.items() if task.label_column in keys]
    if len(names) > 1 and "language" in names:
        names.remove("language")  # any text may say what language it is in
    if len(names) != 1:
        raise UserError(f"{place} does not tell the task, so give --task; {keys_of(row)}")
    return names[0]
