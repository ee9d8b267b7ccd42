"""What a new run takes over from the model that `train.init_from` names."""

from crawlmill.errors import UserError
from trainer.config.schema import Config
from trainer.pretrained.origin import HubModel, Origin, find_origin
from trainer.schedule import plan
from trainer.tokenizer.choice import named_tokenizer
from trainer.tokenizer.codec import Tokenizer, load_tokenizer

# What a run may spell otherwise than the model that it starts from.
_FREE = {"rope_scaling", "init_std", "vocab_size", "head_dim", "head"}


def given_tokenizer(config: Config) -> Tokenizer | None:
    """That of the model to start from, or else the one that the config names, if any."""
    if not config.train.init_from:
        return named_tokenizer(config)
    fitted_to(origin := find_origin(config.train.init_from), config)
    inherited = load_tokenizer(str(origin.tokenizer), config.tokenizer.bos, config.tokenizer.eos)
    if (named := named_tokenizer(config)) and named.fingerprint != inherited.fingerprint:
        raise UserError(
            f"tokenizer.name is not the tokenizer that {origin.folder} was trained with"
        )
    return inherited


def fitted_to(origin: Origin, config: Config) -> Config:
    """Checks that the config describes that model, and names its weights exactly."""
    parent, folder = origin.model, origin.folder
    model = config.model.model_copy(
        update={"vocab_size": config.model.vocab_size or parent.vocab_size}
    )
    sizes = ["head_size"] if config.post else ["head_size", "vocab_size"]  # chat adds tokens
    for key in [*parent.model_dump(exclude=_FREE), *sizes]:
        if (ours := getattr(model, key)) != (theirs := getattr(parent, key)):
            raise UserError(f"model.{key} is {ours}, but {theirs} in {folder}")
    if parent.rope_scaling and not model.rope_scaling:
        scaling = parent.rope_scaling.model_dump()
        raise UserError(f"{folder} has scaled RoPE; set model.rope_scaling to {scaling}")
    if config.train.init_optimizer and not (folder / "optimizer").is_dir():
        raise UserError(f"train.init_optimizer needs a checkpoint of a step, which {folder} is not")
    if isinstance(origin, HubModel):
        origin.require_trainable(max(segment.seq_len for segment in plan(config)))
    train = config.train.model_copy(update={"init_from": str(folder)})
    return config.model_copy(update={"model": model, "train": train})
