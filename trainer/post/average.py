"""The mean of several models' weights, a tensor at a time."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from crawlmill.atomic import new_folder
from crawlmill.errors import UserError
from trainer.chat.template import template_in
from trainer.pretrained.origin import find_origin
from trainer.pretrained.weights import Weights
from trainer.pretrained.writing import write_like
from trainer.tokenizer.codec import load_tokenizer


def average(locations: Sequence[str], out: Path) -> None:
    """Writes the kind of model that the first is: a run, or a Hugging Face folder."""
    if len(locations) < 2:
        raise UserError("name at least two models to average")
    sources = [Weights(find_origin(location)) for location in locations]
    first, traits = sources[0], [_traits(source) for source in sources]
    for location, source, own in zip(locations, sources, traits, strict=True):
        if source.is_four_bit:
            raise UserError(f"{location} has 4-bit weights, which cannot hold a mean")
        if key := next((key for key, value in own.items() if value != traits[0][key]), None):
            raise UserError(f"{location} and {locations[0]} differ in their {key}")

    def mean(name: str) -> Tensor:
        like = first.read(name)
        assert isinstance(like, Tensor)
        total = sum((source.read(name).float() for source in sources[1:]), like.double())
        return (total / len(sources)).to(like.dtype)

    with new_folder(out) as folder:
        write_like(first.origin, first.origin.model, ((n, mean(n)) for n in first.shapes), folder)


def _traits(source: Weights) -> dict[str, object]:
    model, folder = source.origin.model, source.origin.tokenizer
    shape = model.model_dump(exclude={"init_std", "head_dim"}) | {"head_dim": model.head_size}
    return {f"model.{key}": value for key, value in shape.items()} | {
        "tokenizer": load_tokenizer(str(folder)).fingerprint,
        "chat template": template_in(folder),
    }
