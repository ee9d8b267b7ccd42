"""How a number of ranks divides into the four kinds of parallelism."""

from dataclasses import dataclass

from crawlmill.errors import UserError
from trainer.config.schema import Config


@dataclass(frozen=True)
class Layout:
    """Ranks are numbered with tensor innermost, then context, shards and replicas."""

    replicas: int = 1
    shards: int = 1
    context: int = 1
    tensor: int = 1

    @classmethod
    def of(cls, config: Config, ranks: int) -> "Layout":
        wanted = config.parallel
        fixed = wanted.replicas * wanted.context * wanted.tensor
        if ranks % fixed:
            raise UserError(
                f"parallel.replicas x parallel.context x parallel.tensor is {fixed}, "
                f"which must divide the number of ranks ({ranks})"
            )
        is_shared = wanted.tensor % config.model.kv_heads == 0  # several ranks to a KV head
        split = ("heads", "head_size") if is_shared else ("kv_heads",)
        for key in (*split, "ffn_dim", "vocab_size"):
            size = getattr(config.model, key)
            if size and size % wanted.tensor:
                raise UserError(
                    f"parallel.tensor ({wanted.tensor}) must divide model.{key} ({size})"
                )
        return cls(wanted.replicas, ranks // fixed, wanted.context, wanted.tensor)

    @property
    def ranks(self) -> int:
        return self.data * self.context * self.tensor

    @property
    def data(self) -> int:
        """The number of ranks that read different rows."""
        return self.replicas * self.shards

    @property
    def batch_multiple(self) -> int:
        return self.tensor * (2 * self.context if self.context > 1 else 1)
