"""How a number of ranks divides into the kinds of parallelism."""

from dataclasses import dataclass, replace

from crawlmill.errors import UserError
from trainer.config.schema import Config


@dataclass(frozen=True)
class Layout:
    """Ranks are numbered with tensor innermost, then context, shards, replicas and pipeline."""

    replicas: int = 1
    shards: int = 1
    context: int = 1
    tensor: int = 1
    pipeline: int = 1
    interleave: int = 1  # parts of the model on each rank
    context_tokens: int | None = None

    @classmethod
    def of(cls, config: Config, ranks: int) -> "Layout":
        wanted, model = config.parallel, config.model
        fixed = wanted.pipeline * wanted.replicas * wanted.context * wanted.tensor
        if ranks % fixed:
            raise UserError(
                "parallel.pipeline x parallel.replicas x parallel.context x parallel.tensor is "
                f"{fixed}, which must divide the number of ranks ({ranks})"
            )
        is_shared = wanted.tensor % model.kv_heads == 0  # several ranks to a KV head
        split = ("heads", "head_size") if is_shared else ("kv_heads",)
        for key in (*split, "ffn_dim", "vocab_size"):
            size = getattr(model, key)
            if size and size % wanted.tensor:
                raise UserError(
                    f"parallel.tensor ({wanted.tensor}) must divide model.{key} ({size})"
                )
        layout = cls(shards=ranks // fixed, **wanted.model_dump(exclude={"planned_gpus"}))
        if layout.parts > model.layers + 2:
            raise UserError(
                f"parallel.pipeline x parallel.interleave is {layout.parts}, but {model.layers} "
                f"layers, the embedding and the output layer make only {model.layers + 2} parts"
            )
        return layout

    def at(self, seq_len: int) -> "Layout":
        """Turns shards into context ranks, until each holds at most `context_tokens` of a row.

        Both kinds shard the weights, so that changes no rank's share of them.
        """
        factors = (n for n in range(1, self.shards + 1) if self.shards % n == 0)
        limit = self.context * (self.context_tokens or seq_len)
        factor = next((n for n in factors if seq_len <= n * limit), self.shards)
        return replace(self, shards=self.shards // factor, context=self.context * factor)

    @property
    def ranks(self) -> int:
        return self.pipeline * self.ranks_a_stage

    @property
    def ranks_a_stage(self) -> int:
        """The number of ranks that hold the same layers."""
        return self.data * self.context * self.tensor

    @property
    def parts(self) -> int:
        return self.pipeline * self.interleave if self.pipeline > 1 else 1

    @property
    def data(self) -> int:
        """The number of ranks that read different rows."""
        return self.replicas * self.shards

    @property
    def batch_multiple(self) -> int:
        return self.tensor * (2 * self.context if self.context > 1 else 1)
