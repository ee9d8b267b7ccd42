"""Weights, optimizer and progress: where they come from, and the checkpoints that they go to."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import torch

from trainer.checkpoint import Checkpoint, load_into, weights
from trainer.config.schema import Config
from trainer.optimizer import Optimizer
from trainer.parallel.engine import Engine
from trainer.pretrained.weights import Weights
from trainer.progress import Progress
from trainer.run import Run
from trainer.schedule import Segment, averaged_steps, is_milestone


class TrainingState:
    def __init__(self, config: Config, run: Run, engine: Engine) -> None:
        self.config, self.run, self.engine = config, run, engine
        self.optimizer = Optimizer(
            engine.model, config.optimizer, engine.pipeline, engine.cluster.dtype
        )
        self.progress = Progress()
        self._cluster, self._model = engine.cluster, engine.model
        self._context_length = 0  # the longest that these weights have been trained at
        self._writer = ThreadPoolExecutor(1, "checkpoints")
        self._writing: Future[None] | None = None

    def restore(
        self, evaluate: Callable[[], dict[str, float]], start: Callable[[], Weights]
    ) -> None:
        """From the newest checkpoint, or else from `train.init_from`, or else at random."""
        if steps := self._cluster.on_first(lambda: self.run.steps):
            folder = self.run.checkpoint(steps[-1])
            checkpoint = self._cluster.on_first(lambda: Checkpoint.read(folder))
            self._model.config, self.progress = checkpoint.model, checkpoint.progress
            self._context_length = checkpoint.context_length
            load_into(weights(self._model), folder / "model")
            load_into(self.optimizer.state(), folder / "optimizer")
            return self._cluster.say(f"resuming after step {steps[-1]:,}")

        if self.config.train.init_from:
            origin = (parent := start()).origin
            self._model.initialise(self.config.train.seed, skip=parent.shapes)  # a new head
            parent.load_into({k: v for k, v in weights(self._model).items() if k in parent.shapes})
            self._context_length = origin.context_length
            if self.config.train.init_optimizer:
                load_into(self.optimizer.state(), origin.folder / "optimizer")
        else:
            self._model.initialise(self.config.train.seed)
        loss = self.progress.initial_held_out_loss = evaluate().get("held_out_loss")
        key = "post.held_out" if self.config.post else "data.held_out"
        return self._cluster.say(
            f"no document is held out, so there is no held-out loss; raise {key} to get one"
            if loss is None
            else f"before training: held-out loss {loss:.4f}"
        )

    def enter(self, segment: Segment) -> None:
        self.engine.fit(segment.seq_len)
        self._context_length = max(self._context_length, segment.seq_len)

    def scale_rope(self, segment: Segment) -> None:
        scaled = {"rope_scaling": segment.rope_scaling}
        self._model.config = self._model.config.model_copy(update=scaled)

    def is_due(self, segment: Segment) -> bool:
        record = self.progress.record(segment.name)
        is_round = self.progress.step % self.config.checkpoint.every == 0
        wanted = {segment.steps, *averaged_steps(self.config, segment)}
        return is_round or record.done or record.steps in wanted

    def save(self, segment: Segment) -> None:
        """Copies the tensors to the CPU, and leaves the writing to a thread."""
        self.wait()
        progress, cluster = self.progress, self._cluster.in_background()
        if progress.record(segment.name).steps in averaged_steps(self.config, segment):
            progress.averaged.append(progress.step)
        parts = {"model": weights(self._model), "optimizer": self.optimizer.state()}
        copies = {
            part: {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}
            for part, tensors in parts.items()
        }
        checkpoint = self._describe()

        def is_spared(step: int) -> bool:
            return step in checkpoint.progress.averaged or is_milestone(self.config, step)

        def write() -> None:
            checkpoint.write(self.run.checkpoint(checkpoint.progress.step), copies, cluster)
            cluster.on_first(lambda: self.run.prune(self.config.checkpoint.keep, is_spared))

        self._writing = self._writer.submit(write)

    def wait(self) -> None:
        """Until the last checkpoint is on disk. Raises what went wrong with it."""
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def write_final(self) -> None:
        """The model becomes the average of the annealing checkpoints, if there are any."""
        final = weights(self._model)
        for count, step in enumerate(self.progress.averaged[:-1], start=2):
            folder = self.run.checkpoint(step)
            self._cluster.on_first(partial(Checkpoint.read, folder))
            earlier = {name: torch.empty_like(tensor) for name, tensor in final.items()}
            load_into(earlier, folder / "model")
            for name, mean in final.items():
                mean.lerp_(earlier[name], 1 / count)
        if not self._cluster.on_first(self.run.final.exists):
            self._describe().write(self.run.final, {"model": final}, self._cluster)

    def _describe(self) -> Checkpoint:
        progress = self.progress.model_copy(deep=True)
        return Checkpoint(
            model=self._model.config, context_length=self._context_length, progress=progress
        )
