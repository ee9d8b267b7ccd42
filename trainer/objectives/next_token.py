"""Pretraining: predict every token of a corpus's documents, packed end to end."""

from collections.abc import Generator
from functools import partial

from trainer.data import loader
from trainer.data.corpus import list_shards
from trainer.data.dataset import fingerprints, open_dataset, planned_sources
from trainer.evaluation.held_out import mean_loss, openings
from trainer.evaluation.needle import needle_accuracy, needles
from trainer.evaluation.scoring import score
from trainer.objectives.base import Objective
from trainer.parallel.cluster import Cluster
from trainer.parallel.engine import Engine
from trainer.progress import Progress
from trainer.schedule import Segment, plan, planned_tokens
from trainer.tokenizer.choice import trained_tokenizer
from trainer.tokenizer.codec import Tokenizer


class NextToken(Objective):
    def identify(self, cluster: Cluster) -> dict[str, str]:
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
        return loader.steps(self._dataset, segment, self._engine.slot, progress.drawn, in_segment)

    def evaluate(self) -> dict[str, float]:
        """Short-context loss, over the mix and by source."""
        losses = {source: mean_loss(self._scorer, text) for source, text in self._held_out.items()}
        measures = {f"held_out_loss/{source}": loss for source, loss in losses.items()}
        if losses:
            weighted = sum(self._weights[source] * loss for source, loss in losses.items())
            measures = {"held_out_loss": weighted / sum(self._weights.values()), **measures}
        return measures

    def needle_accuracy(self, segment: Segment) -> float:
        return needle_accuracy(self._scorer, self._needles[segment.name])
