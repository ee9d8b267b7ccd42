"""A run's folder, and the rules for starting or resuming work in it."""

import fcntl
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from crawlmill.atomic import write_json, write_text
from crawlmill.errors import UserError
from trainer.config.schema import Config
from trainer.files import local_path, parse_versioned

FORMAT_VERSION = 1
DEFAULTS_VERSION = 2

# Keys that say where and how a run is carried out, or when a stage may end, not what a step learns.
FREE_ON_RESUME = (
    "parallel.",
    "runtime.",
    "checkpoint.",
    "eval.every",
    "eval.choices",
    "long_context.gate.",
    "data.corpora.",
    "post.files",
    "data.cache",
    "data.first_use_bytes",
)

_LOCK = ".crawlmill-run.lock"


@dataclass(frozen=True)
class Run:
    path: Path

    @classmethod
    def existing(cls, location: str) -> "Run":
        run = cls(local_path(location))
        if not run.config_file.is_file() or not run._identity_file.is_file():
            raise UserError(f"{location} is not a training run: name the --out of `pretrain`")
        return run

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def summary_file(self) -> Path:
        return self.path / "summary.json"

    @property
    def tokenizer(self) -> Path:
        return self.path / "tokenizer"

    @property
    def tokens(self) -> Path:
        return self.path / "tokens"

    @property
    def final(self) -> Path:
        return self.path / "final"

    @property
    def _identity_file(self) -> Path:
        return self.path / "crawlmill-run.json"

    @property
    def has_trained(self) -> bool:
        logged = self.metrics_file.is_file() and self.metrics_file.stat().st_size > 0
        return self._identity_file.is_file() and (logged or self.final.is_dir() or bool(self.steps))

    @property
    def has_old_defaults(self) -> bool:
        """Whether release 0.2 began it, with its presets, and with float32 on every CPU."""
        return self.has_trained and "defaults" not in self._identity()

    @property
    def steps(self) -> list[int]:
        """The steps that have a checkpoint, in order."""
        numbers = (path.name.removeprefix("step-") for path in self.path.glob("checkpoints/step-*"))
        return sorted(int(number) for number in numbers if number.isdecimal())

    def config(self) -> Config:
        """The config that the run was trained with, even if config.yaml has been edited since."""
        return Config.model_validate(self._identity()["config"])

    def sources(self) -> dict[str, str]:
        """What identifies the data behind each of its sources."""
        return self._identity()["sources"]

    def summary(self) -> dict[str, Any] | None:
        """None until the run has finished."""
        if not (self.summary_file.exists() and self.final.exists()):
            return None
        return parse_versioned(self.summary_file.read_bytes(), self.summary_file, FORMAT_VERSION)

    def checkpoint(self, step: int) -> Path:
        return self.path / "checkpoints" / f"step-{step:08d}"

    def model(self, step: int | None = None) -> Path:
        """The checkpoint of a step; by default the final model, or else the newest checkpoint."""
        if step is None and self.final.is_dir():
            return self.final
        if not self.steps:
            raise UserError(f"{self.path} has no checkpoint yet")
        if step is not None and step not in self.steps:
            raise UserError(f"{self.path} has checkpoints of steps {self.steps}, not of {step}")
        return self.checkpoint(self.steps[-1] if step is None else step)

    def prune(self, keep: int, is_spared: Callable[[int], bool]) -> None:
        """Deletes all but the newest checkpoints. Renaming first leaves no half of one behind."""
        for step in self.steps[:-keep]:
            if not is_spared(step):
                folder = self.checkpoint(step)
                folder.rename(folder.with_name(f".{folder.name}.deleted"))
        for hidden in self.path.glob("checkpoints/.step-*"):
            shutil.rmtree(hidden)

    def lock(self) -> IO[str]:
        """Makes the folder this process's own, for as long as the returned file is open."""
        ours = self._identity_file.is_file() or (self.path / _LOCK).exists()
        try:
            if not ours and self.path.exists() and any(self.path.iterdir()):
                raise UserError(f"{self.path} holds other work; name a new or empty folder")
            self.path.mkdir(parents=True, exist_ok=True)
            file = (self.path / _LOCK).open("a")
        except OSError as error:
            raise UserError(f"cannot use {self.path} for a run: {error.strerror}") from error
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            file.close()
            raise UserError(f"another process is training in {self.path}") from error
        return file

    def start(self, config: Config, data: dict[str, str]) -> None:
        """Records the config, after checking that steps already taken belong to the same run."""
        if self.has_trained:
            self.require_same(config, data)
        elif self.tokenizer.exists():  # of an attempt that took no step, maybe on other data
            shutil.rmtree(self.tokenizer)
        write_text(self.config_file, config.as_yaml())
        identity: dict[str, Any] = {"sources": data, "config": config.model_dump(mode="json")}
        if not self.has_old_defaults:
            identity["defaults"] = DEFAULTS_VERSION
        write_json(self._identity_file, {"format_version": FORMAT_VERSION, **identity})

    def _identity(self) -> dict[str, Any]:
        path = self._identity_file
        return parse_versioned(path.read_bytes(), path, FORMAT_VERSION)

    def require_same(self, config: Config, data: dict[str, str]) -> None:
        old, new = (dict(_leaves(each.model_dump())) for each in (self.config(), config))
        changed = [
            f"{key} was {old.get(key)} and is now {new.get(key)}"
            for key in sorted(old.keys() | new.keys())
            if old.get(key) != new.get(key) and not key.startswith(FREE_ON_RESUME)
        ]
        if not changed and self.sources() != data:
            changed = ["its corpus had other shards"]
        if changed:
            raise UserError(
                f"{self.path} holds another run: {'; '.join(changed[:5])}. Name a new --out; to go "
                f"on from this run's weights there, add --set train.init_from={self.path}"
            )


def has_old_defaults(out: Path) -> bool:
    """Of a run, or of an experiment's runs."""
    return any(Run(path).has_old_defaults for path in (out, *out.glob("runs/*")))


def _leaves(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
