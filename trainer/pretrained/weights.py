"""A trained model's weights, read one at a time under our names, and written in bounded files."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from crawlmill.atomic import write_json
from crawlmill.errors import UserError
from trainer.checkpoint import Checkpoint, load_into, weights
from trainer.config.model import ModelConfig
from trainer.model.llama import Llama, assign
from trainer.pretrained.four_bit import FourBit
from trainer.pretrained.origin import HubModel, Origin, OwnModel

Weight = Tensor | FourBit


def public_name(name: str) -> str:
    return name if name.startswith("lm_head") else f"model.{name}"


def shapes(config: ModelConfig) -> dict[str, torch.Size]:
    with torch.device("meta"):
        return {name: tensor.shape for name, tensor in weights(Llama(config)).items()}


class Weights:
    def __init__(self, origin: Origin) -> None:
        self.origin, self.shapes = origin, shapes(origin.model)
        self._files: dict[str, Path] = {}
        if isinstance(origin, OwnModel):
            Checkpoint.read(origin.folder)  # refuses a damaged one
        else:
            self._list_files(origin)

    @property
    def is_four_bit(self) -> bool:
        return any(key.endswith(".absmax") for key in self._files)

    def read(self, name: str) -> Weight:
        if isinstance(self.origin, OwnModel):
            tensor = torch.empty(self.shapes[name])
            load_into({name: tensor}, self.origin.folder / "model")
            return tensor
        key = public_name(name)
        is_packed = f"{key}.absmax" in self._files
        weight = FourBit.read(key, self._files, self._load) if is_packed else self._load(key)
        if weight.shape != self.shapes[name]:
            raise UserError(
                f"{key} in {self.origin.folder} has the shape {tuple(weight.shape)}, "
                f"but config.json implies {tuple(self.shapes[name])}"
            )
        return weight

    def load_into(self, tensors: Mapping[str, Tensor]) -> None:
        if isinstance(self.origin, OwnModel):
            return load_into(tensors, self.origin.folder / "model")  # each rank reads its share
        for name, tensor in tensors.items():
            assign(tensor, self.read(name).float())
        return None

    def _list_files(self, origin: HubModel) -> None:
        for file in sorted(origin.folder.glob("model*.safetensors")):
            try:
                with safe_open(file, "pt") as opened:
                    self._files |= dict.fromkeys(opened.keys(), file)
            except SafetensorError as error:
                raise UserError(f"{file} is damaged: {error}") from None
        if not self._files:
            raise UserError(f"{origin.folder} has no weights in the safetensors format")
        if missing := sorted(set(map(public_name, self.shapes)) - self._files.keys()):
            raise UserError(f"{origin.folder} lacks the tensor {missing[0]}")

    def _load(self, key: str) -> Tensor:
        with safe_open(self._files[key], "pt") as opened:
            return opened.get_tensor(key)


def write_files(groups: Iterable[Mapping[str, Tensor]], folder: Path, file_bytes: int) -> None:
    """Writes Hugging Face's layout, with one file in memory at a time. No group is split."""
    drafts: dict[Path, list[str]] = {}
    held: dict[str, Tensor] = {}
    total = held_bytes = 0

    def flush() -> None:
        drafts[draft := folder / f"{len(drafts)}.draft"] = list(held)
        save_file(held, draft, {"format": "pt"})
        held.clear()

    for group in groups:
        size = sum(tensor.nbytes for tensor in group.values())
        if held and held_bytes + size > file_bytes:
            flush()
            held_bytes = 0
        held.update(group)
        total, held_bytes = total + size, held_bytes + size
    flush()

    weight_map: dict[str, str] = {}
    (plain := folder / "plain.draft").touch()
    for number, (draft, names) in enumerate(drafts.items(), start=1):
        part = f"-{number:05d}-of-{len(drafts):05d}" if len(drafts) > 1 else ""
        shutil.copymode(plain, draft)  # safetensors ignores the umask
        weight_map |= dict.fromkeys(names, draft.rename(folder / f"model{part}.safetensors").name)
    plain.unlink()
    if len(drafts) > 1:
        index = {"metadata": {"total_size": total}, "weight_map": weight_map}
        write_json(folder / "model.safetensors.index.json", index)
