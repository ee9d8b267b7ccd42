"""What the loop asks of an objective, in the order in which it asks."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path
from typing import ClassVar

from torch import Tensor

from crawlmill.errors import UserError
from trainer.config.schema import Config
from trainer.data.loader import StepData
from trainer.data.packing import Batch
from trainer.parallel.cluster import Cluster
from trainer.parallel.engine import Engine
from trainer.parallel.output import Output
from trainer.pretrained.origin import find_origin
from trainer.pretrained.weights import Weights
from trainer.progress import Progress
from trainer.run import Run
from trainer.schedule import Segment
from trainer.tokenizer.codec import Tokenizer, copy_tokenizer


class Objective(ABC):
    """Each rank gets a pickled copy, and calls its methods in step with the others."""

    reported: ClassVar[tuple[str, ...]] = ("loss",)
    """The names of the entries of `loss`, as they go into metrics.jsonl."""

    def __init__(self, config: Config, run: Run) -> None:
        self.config, self.run = config, run

    @abstractmethod
    def identify(self, cluster: Cluster) -> dict[str, str]:
        """Checks the data before the run's folder is touched. Returns a hash of each source."""

    @abstractmethod
    def tokenizer(self, given: Tokenizer | None) -> Tokenizer:
        """That of a new run, on rank 0. `given` is the parent model's, or the one in the config."""

    def save_tokenizer(self, tokenizer: Tokenizer, folder: Path) -> None:
        """Writes the files that an export will have. A parent's stay as they are."""
        if not (start := self.config.train.init_from):
            return tokenizer.save(folder)
        chosen = {"bos_token": self.config.tokenizer.bos, "eos_token": self.config.tokenizer.eos}
        changes = {key: token for key, token in chosen.items() if token}
        return copy_tokenizer(find_origin(start).tokenizer, folder, **changes)

    def parent(self) -> Weights:
        """What a run with `train.init_from` starts as."""
        return Weights(find_origin(str(self.config.train.init_from)))

    @abstractmethod
    def prepare(self, tokenizer: Tokenizer, engine: Engine) -> None:
        """Opens the data. The engine's weights get their values only after this."""

    @abstractmethod
    def steps(self, segment: Segment, progress: Progress) -> Generator[StepData, None, None]:
        """For each step after `progress`, the batches of `engine.slot`.

        All have one size. Their number is the same on every rank, and `slot.stages` divides it.
        """

    def count(self, batch: Batch) -> int:
        """The batch's items. A step's loss is the mean over those of all ranks."""
        return batch.real_tokens

    def loss(self, output: Output, batch: Batch) -> Tensor:
        """A sum over the batch's items, or a vector of one for each name in `reported`."""
        return output.summed_loss(self.config.train.z_loss)

    @abstractmethod
    def evaluate(self) -> dict[str, float]:
        """Measures on data that never trains, with `held_out_loss` if there is any."""

    def needle_accuracy(self, segment: Segment) -> float:
        raise UserError("only pretraining has long-context stages; set long_context=null")
