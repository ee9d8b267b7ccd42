"""What the objectives of post-training share: whole examples, packed, from a parent model."""

from abc import abstractmethod
from collections.abc import Generator, Sequence
from itertools import accumulate, islice, pairwise, takewhile
from pathlib import Path

import xxhash

from crawlmill.errors import UserError
from trainer.chat.format import ChatFormat, Encoded
from trainer.chat.model import ChatModel, weights_hash
from trainer.config.schema import Config
from trainer.data.loader import StepData
from trainer.data.packing import Batch, Piece, round_up
from trainer.objectives.base import Objective
from trainer.parallel.cluster import Cluster
from trainer.parallel.engine import Engine
from trainer.post.batches import ExampleBatch, deal, spread
from trainer.post.examples import Example
from trainer.pretrained.origin import find_origin
from trainer.pretrained.weights import Weights
from trainer.progress import Progress
from trainer.run import Run
from trainer.schedule import Segment
from trainer.tokenizer.codec import Tokenizer

SIZE_MULTIPLE = 32  # of a batch: a CPU builds its bfloat16 kernels anew for each size


class OnExamples(Objective):
    def __init__(
        self, config: Config, run: Run, training: list[Example], held_out: list[Example]
    ) -> None:
        super().__init__(config, run)
        assert config.post and config.train.init_from
        self.post, self._start, self.training = config.post, config.train.init_from, training
        before = accumulate((example.tokens for example in held_out), initial=0)
        fitting = takewhile(lambda tokens: tokens < config.eval.tokens, before)
        self.held_out = [example for example, _ in zip(held_out, fitting, strict=False)]

    @abstractmethod
    def piece(self, side: Encoded) -> Piece: ...

    def pieces(self, examples: Sequence[Example]) -> list[Piece]:
        return [self.piece(side) for example in examples for side in example.sides]

    def identify(self, cluster: Cluster) -> dict[str, str]:
        keys = [[example.key for example in part] for part in (self.training, self.held_out)]
        self.identity = {
            "data": xxhash.xxh3_128_hexdigest(str(keys).encode()),
            "parent model": cluster.on_first(lambda: weights_hash(find_origin(self._start))),
        }
        cluster.on_first(self._require_same_inputs)
        return self.identity

    def _require_same_inputs(self) -> None:
        if not self.run.has_trained:
            return
        self.run.require_same(self.config, earlier := self.run.sources())
        for name, digest in self.identity.items():
            if earlier[name] != digest:
                raise UserError(
                    f"{self.run.path} holds another run: its {name} was not this; name a new --out"
                )

    def tokenizer(self, given: Tokenizer | None) -> Tokenizer:
        self._format = ChatFormat(find_origin(self._start).tokenizer)
        return self._format.tokenizer

    def save_tokenizer(self, tokenizer: Tokenizer, folder: Path) -> None:
        self._format.save(folder)

    def parent(self) -> Weights:
        return ChatModel(self._start).weights()

    def prepare(self, tokenizer: Tokenizer, engine: Engine) -> None:
        train = self.config.train
        dealt = islice(deal(self.training, train.batch_tokens, train.seed), train.steps)
        self.engine, self.plan = engine, [numbers for _, numbers in dealt]

    def steps(self, segment: Segment, progress: Progress) -> Generator[StepData, None, None]:
        slot = self.engine.slot
        least = 1
        if self.engine.cluster.device.type == "cuda" or self.config.runtime.compile:
            least = max(max(self._spread(step)[1]) for step in self.plan)  # each size compiles
        for step in self.plan[progress.record(segment.name).steps :]:
            groups, loads = self._spread(step)
            pieces = [self.pieces([self.training[number]]) for number in step]
            ends = list(accumulate((sum(map(len, own)) for own in pieces), initial=0))
            rows = [range(*bounds) for bounds in pairwise(ends)]
            batches: list[Batch] = []
            for group, load in list(zip(groups, loads, strict=True))[slot.rank :: slot.ranks]:
                size = max(least, max(loads) if slot.stages > 1 else load)
                batch = ExampleBatch.of(
                    [step[place] for place in group],
                    [piece for place in group for piece in pieces[place]],
                    round_up(size, SIZE_MULTIPLE * slot.multiple),
                    [rows[place] for place in group],
                )
                batches.append(batch)
            yield StepData(batches, {self.post.objective: ends[-1]})

    def _spread(self, step: list[int]) -> tuple[list[list[int]], list[int]]:
        lengths = [self.training[number].tokens for number in step]
        groups = spread(lengths, self.engine.slot, self.config.train.batch_tokens)
        return groups, [sum(lengths[place] for place in group) for group in groups]
