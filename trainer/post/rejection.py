"""Rejection sampling: draws replies to each prompt, and keeps the best, and the best and worst.

sampling.json    the model, prompts and settings that the replies come from
work/            the replies and their scores, a line for each batch
sft.jsonl, pairs.jsonl, summary.json
"""

import fcntl
import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import xxhash

from crawlmill.atomic import new_file, new_folder, write_json
from crawlmill.errors import UserError
from crawlmill.terminal import say
from trainer.chat.model import ChatModel, weights_hash
from trainer.chat.replies import Prompt, Replier, Reply, fastest, spelled
from trainer.chat.rows import Message, as_json, blamed_on
from trainer.config.post import SampleConfig
from trainer.files import parse_versioned
from trainer.post.examples import describe
from trainer.post.journal import Journal
from trainer.post.scorers import FunctionScorer, RewardScorer, Scores

FORMAT_VERSION = 1
LINE_SECONDS = 5
_FREE_ON_RESUME = {"min_score", "device", "precision"}

Scorer = RewardScorer | FunctionScorer


def reject_sample(
    location: str,
    files: Sequence[Path],
    out: Path,
    settings: SampleConfig,
    reward: str | None = None,
    function: str | None = None,
) -> dict[str, int]:
    """Returns the counts. With another scorer, the replies in `out` are scored again."""
    if bool(reward) == bool(function):
        raise UserError("name one of --reward MODEL and --function, such as final_answer")
    scorer = RewardScorer(reward, fastest(settings)) if reward else FunctionScorer(str(function))
    replier = Replier(ChatModel.that_writes(location), settings)
    prompts, counts = usable_prompts(replier, files, scorer)
    identity = {
        "model": weights_hash(replier.model.origin),
        "prompts": _hash([prompt.ids for prompt in prompts]),
        **settings.model_dump(exclude=_FREE_ON_RESUME),
    }
    scored_by = _hash([scorer.identity, *map(spelled, prompts)])
    with _taken(out, identity), ExitStack() as stack:
        (out / "summary.json").unlink(missing_ok=True)
        drawn, scored = (
            stack.enter_context(closing(Journal(out / "work" / f"{name}.jsonl")))
            for name in ("replies", f"scores-{scored_by}")
        )
        outputs = {n: stack.enter_context(new_file(out / f"{n}.jsonl")) for n in ("sft", "pairs")}
        done, next_line = 0, time.monotonic() + LINE_SECONDS
        for batch in replier.batches(prompts):
            replies = [[Reply(*r) for r in own] for own in drawn.next(partial(replier.draw, batch))]
            scores = scored.next(partial(_scores, scorer, batch, replies))
            for prompt, own, own_scores in zip(batch, replies, scores, strict=True):
                for name, row in _select(prompt, own, own_scores, settings, counts):
                    outputs[name].write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
                    counts[name] += 1
            done += len(batch)
            if time.monotonic() >= next_line:
                next_line = time.monotonic() + LINE_SECONDS
                say(f"prompt {done:,}/{len(prompts):,}  {counts['reply_tokens']:,} tokens drawn")
        stack.close()
        write_json(out / "summary.json", {"format_version": FORMAT_VERSION, **counts})
    return dict(counts)


def usable_prompts(
    replier: Replier, files: Sequence[Path], scorer: Scorer | None
) -> tuple[list[Prompt], Counter[str]]:
    read = replier.read(files)
    for prompt in read if scorer else ():
        with blamed_on(prompt.place):
            scorer.check(prompt)  # type: ignore[union-attr]
    distinct = list({tuple(prompt.ids): prompt for prompt in read}.values())
    if not (prompts := [prompt for prompt in distinct if replier.room(prompt.ids)]):
        raise UserError(f"no prompt fits the context of {replier.model.context_length:,} tokens")
    counts = {
        "prompts": len(read),
        "prompts_repeated": len(read) - len(distinct),
        "prompts_too_long": len(distinct) - len(prompts),
    }
    later = ["prompts_without_a_good_reply", "sft", "pairs"]
    later += ["replies", "replies_cut", "replies_unscored", "reply_tokens"]
    return prompts, Counter(counts | dict.fromkeys(later, 0))


def _scores(scorer: Scorer, batch: Sequence[Prompt], replies: list[list[Reply]]) -> list[Scores]:
    """A reply that was cut is not judged: training on it would teach the model to break off."""
    whole = [[*dict.fromkeys(r.text for r in own if r.has_ended and r.text)] for own in replies]
    found = iter(scorer([(p, text) for p, own in zip(batch, whole, strict=True) for text in own]))
    by_text = [{text: next(found) for text in own} for own in whole]
    return [
        [scores.get(reply.text) if reply.has_ended else None for reply in own]
        for scores, own in zip(by_text, replies, strict=True)
    ]


def _select(
    prompt: Prompt,
    replies: list[Reply],
    scores: Scores,
    settings: SampleConfig,
    counts: Counter[str],
) -> Iterator[tuple[str, dict[str, Any]]]:
    judged = [(s, reply.text) for s, reply in zip(scores, replies, strict=True) if s is not None]
    ended = sum(reply.has_ended for reply in replies)
    counts.update(replies=len(replies), reply_tokens=sum(reply.tokens for reply in replies))
    counts.update(replies_cut=len(replies) - ended, replies_unscored=ended - len(judged))
    (best, chosen), (worst, rejected) = (
        pick(judged, key=lambda each: each[0], default=(0, "")) for pick in (max, min)
    )
    # Where all replies score the same, they may all be wrong.
    is_good = best > min(worst, 0) if settings.min_score is None else best >= settings.min_score
    if not (judged and is_good):
        counts["prompts_without_a_good_reply"] += 1
        return
    messages = as_json((*prompt.messages, Message("assistant", chosen)))
    earlier = [m | {"weight": 0} if m["role"] == "assistant" else m for m in messages[:-1]]
    yield "sft", {"messages": [*earlier, messages[-1]], "score": best}  # only it was judged
    if best > worst:
        texts = {"prompt": messages[:-1], "chosen": chosen, "rejected": rejected}
        yield "pairs", texts | {"score_chosen": best, "score_rejected": worst}


@contextmanager
def _taken(out: Path, identity: dict[str, Any]) -> Iterator[None]:
    if not (path := out / "sampling.json").is_file():
        with new_folder(out) as folder:
            write_json(folder / path.name, {"format_version": FORMAT_VERSION, **identity})
    earlier = parse_versioned(path.read_bytes(), path, FORMAT_VERSION)
    if changed := [key for key, value in identity.items() if earlier.get(key) != value]:
        raise UserError(f"{out} was sampled with other {' and '.join(changed)}; name a new --out")
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another process is sampling in {out}") from None
        (out / "work").mkdir(exist_ok=True)
        for draft in out.glob(".*.tmp"):  # of a process that was killed
            draft.unlink()
        yield


def _hash(values: list[Any]) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(values).encode())


def describe_samples(counts: dict[str, int], out: Path) -> str:
    def line(name: str) -> str:
        own = {k.removeprefix(f"{name}_"): n for k, n in counts.items() if k.startswith(f"{name}_")}
        return f"{counts[name]:,} {name}: {describe(own)}"

    files = (f"{counts[name]:,} rows in {out / name}.jsonl" for name in ("sft", "pairs"))
    return "\n".join([line("prompts"), line("replies"), *files])
