"""Pretraining: predict every token of a corpus's documents, packed end to end."""

from collections import Counter
from collections.abc import Generator
from functools import partial
from pathlib import Path

from crawlmill.errors import UserError
from trainer.data import loader, passes
from trainer.data.corpus import list_shards
from trainer.data.dataset import fingerprints, open_dataset, planned_sources
from trainer.evaluation.choices import choice_losses, question_sets, score_choices
from trainer.evaluation.held_out import mean_loss, openings
from trainer.evaluation.needle import needle_accuracy, needles
from trainer.evaluation.scoring import score
from trainer.objectives.base import Objective
from trainer.parallel.cluster import Cluster
from trainer.parallel.engine import Engine
from trainer.pretrained.origin import find_origin
from trainer.progress import Progress
from trainer.schedule import Segment, plan, planned_tokens
from trainer.tokenizer.choice import trained_tokenizer
from trainer.tokenizer.codec import Tokenizer


class NextToken(Objective):
    def identify(self, cluster: Cluster) -> dict[str, str]:
        if not self.run.has_trained:
            cluster.on_first(self._require_unseen_held_out)
        self._questions = question_sets([Path(path) for path in self.config.eval.choices])
        self._sources = planned_sources(self.config)
        self._shards = cluster.on_first(lambda: list_shards(self.config.data.corpora))
        return fingerprints(self._shards, self._sources)

    def tokenizer(self, given: Tokenizer | None) -> Tokenizer:
        return given or trained_tokenizer(self.config, self._shards)

    def prepare(self, tokenizer: Tokenizer, engine: Engine) -> None:
        config, cluster, segments = self.config, engine.cluster, plan(self.config)
        self._engine, self._scorer = engine, partial(score, engine)
        self._dataset = dataset = open_dataset(
            self._shards,
            tokenizer,
            config.data,
            self._sources,
            seed=config.train.seed,
            cache=str(self.run.tokens),
            spread=cluster.spread,
        )
        dataset.require_training_tokens(config.data)
        sizes = (f"{name} {stream.tokens:,}" for name, stream in dataset.training.items())
        cluster.say(f"tokens by source: {', '.join(sizes)}")
        for warning in passes.warnings("this run", config, passes.counted(dataset)):
            cluster.say(warning)

        self._held_out = cluster.on_first(
            lambda: openings(dataset, config.train.seq_len, config.eval.tokens)
        )
        # One weighting for the whole run, so that its figures compare. Budgets may change on
        # resume, so segments that have one count only when there are no others.
        long = [segment for segment in segments if segment.is_gated]
        planned = planned_tokens([each for each in segments if each not in long] or long[:1])
        self._weights = {source: planned.get(source, 1) for source in self._held_out}
        self._needles = {
            segment.name: needles(tokenizer, self._held_out, segment.seq_len, config.eval.needles)
            for segment in long
        }

    def steps(self, segment: Segment, progress: Progress) -> Generator[loader.StepData, None, None]:
        in_segment = progress.record(segment.name).drawn
        in_run = Counter(self.config.data.skip) + Counter(progress.drawn)
        return loader.steps(self._dataset, segment, self._engine.slot, in_run, in_segment)

    def evaluate(self) -> dict[str, float]:
        """Short-context loss, over the mix and by source, and the scores on `eval.choices`."""
        losses = {source: mean_loss(self._scorer, text) for source, text in self._held_out.items()}
        measures = {f"held_out_loss/{source}": loss for source, loss in losses.items()}
        if losses:
            weighted = sum(self._weights[source] * loss for source, loss in losses.items())
            measures = {"held_out_loss": weighted / sum(self._weights.values()), **measures}
        tokenizer, length = self._dataset.tokenizer, self.config.train.seq_len
        for name, questions in self._questions.items():
            found = score_choices(
                questions, choice_losses(self._scorer, tokenizer, questions, length)
            )
            measures[f"accuracy/{name}"] = found.accuracy_norm
            measures[f"answer_nll/{name}"] = found.answer_nll
        return measures

    def needle_accuracy(self, segment: Segment) -> float:
        return needle_accuracy(self._scorer, self._needles[segment.name])

    def _require_unseen_held_out(self) -> None:
        start, share = self.config.train.init_from, self.config.data.held_out
        if start and share > (unseen := find_origin(start).held_out):
            raise UserError(
                f"data.held_out is {share}, but {start} has trained on all but {unseen} of the "
                f"texts, so the held-out loss would be too low; set data.held_out={unseen}"
            )
