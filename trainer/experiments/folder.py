"""An experiment's folder: its tokenizer, its planned runs, and getting them trained.

tokenizer/  tokens/      shared by all runs
plans/NAME.yaml          a run's config
runs/NAME/               the run
"""

import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from crawlmill import storage
from crawlmill.atomic import new_folder, write_text
from crawlmill.errors import UserError
from crawlmill.terminal import say, table
from trainer.config.schema import Config
from trainer.data.corpus import list_shards
from trainer.data.dataset import Dataset, fingerprints, open_dataset, planned_sources
from trainer.errors import RunStopped
from trainer.run import Run
from trainer.schedule import plan
from trainer.tokenizer.bpe import train_bpe
from trainer.tokenizer.choice import named_tokenizer
from trainer.tokenizer.codec import Tokenizer, load_tokenizer
from trainer.tokenizer.sampling import sample_texts

STATUS_WAITING = 4
_MARK = ".crawlmill-experiment"


@dataclass(frozen=True)
class Launcher:
    nproc: int = 1
    submit: str | None = None
    """A command that takes `pretrain`'s options, in place of training here."""
    jobs: int | None = None
    """Runs at a time. By default one for each core of a CPU, if memory allows."""


def changed(config: Config, **sections: Mapping[str, Any]) -> Config:
    """The config with these keys of these sections replaced."""
    values = config.model_dump()
    return Config.model_validate(
        values | {name: {**(values[name] or {}), **keys} for name, keys in sections.items()}
    )


def tokens_of(config: Config) -> int:
    return sum(segment.tokens for segment in plan(config))


def describe(plans: Mapping[str, Config]) -> str:
    rows = []
    for name, config in plans.items():
        model = config.with_vocabulary(config.tokenizer.vocab_size).model
        flops = sum(model.flops(s.tokens, s.tokens * (s.seq_len + 1) / 2) for s in plan(config))
        rows.append([name, f"{model.parameters:,}", f"{tokens_of(config):,}", f"{flops:.2e}"])
    return table(["run", "parameters", "tokens", "FLOPs"], rows)


class ExperimentFolder:
    def __init__(self, path: Path, kind: str) -> None:
        self.path = path.absolute()
        mark = self.path / _MARK
        is_ours = mark.is_file() and mark.read_text() == kind
        if not is_ours and path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise UserError(f"{path} holds other work; name a new or empty folder")
        (self.path / "plans").mkdir(parents=True, exist_ok=True)
        mark.write_text(kind)

    def run(self, name: str) -> Run:
        return Run(self.path / "runs" / name)

    def tokenizer(self, configs: Sequence[Config]) -> Tokenizer:
        """The one that the first config names, or one that learns equally from each corpus.

        It stays when corpora are added later, so that finished runs stay comparable.
        """
        first, folder = configs[0], self.path / "tokenizer"
        settings = first.tokenizer.model_dump_json()
        if not folder.exists():
            tokenizer = named_tokenizer(first) or _trained(configs)
            with new_folder(folder) as draft:
                tokenizer.save(draft)
                write_text(draft / "settings.json", settings)
        if (folder / "settings.json").read_text() != settings:
            raise UserError(
                f"{self.path} was begun with other tokenizer settings; name a new --out"
            )
        return load_tokenizer(str(folder))

    def placed(self, config: Config) -> Config:
        """The config with the shared tokenizer and tokens, and paths that hold anywhere."""
        corpora = {name: storage.resolved(path) for name, path in config.data.corpora.items()}
        data = {"corpora": corpora, "cache": config.data.cache or str(self.path / "tokens")}
        name = config.tokenizer.name if config.train.init_from else str(self.path / "tokenizer")
        return changed(config, data=data, tokenizer={"name": name})

    def dataset(self, config: Config, tokenizer: Tokenizer) -> Dataset:
        """Tokenizes once for all runs, and refuses an empty source before any has started."""
        sources = planned_sources(config)
        shards, cache = list_shards(config.data.corpora), str(self.path / "tokens")
        dataset = open_dataset(shards, tokenizer, config.data, sources, seed=0, cache=cache)
        dataset.require_training_tokens(config.data)
        return dataset

    def train(
        self, plans: Mapping[str, Config], launcher: Launcher, score: Callable[[Run], object]
    ) -> None:
        """Returns when all runs are finished. Raises `RunStopped` while a cluster has some."""
        left = {name: config for name, config in plans.items() if not self._is_done(name, config)}
        for name, config in left.items():
            write_text(self.path / "plans" / f"{name}.yaml", config.as_yaml())
        say(f"{len(plans) - len(left)} of {len(plans)} runs are done")
        if launcher.submit:
            for name in left:
                self._submit(name, launcher.submit)
        elif left:
            from trainer.experiments.local import train_here

            runs = [(config, self.run(name)) for name, config in left.items()]
            train_here(runs, launcher.nproc, launcher.jobs, score)
        if waiting := [name for name in left if not self.run(name).summary()]:
            raise RunStopped(
                f"waiting for {len(waiting)} submitted runs, such as {waiting[0]}; give the same "
                f"command when they are done. To submit one again, delete its .submitted file in "
                f"{self.path / 'plans'}",
                STATUS_WAITING,
            )

    def _is_done(self, name: str, config: Config) -> bool:
        if (run := self.run(name)).has_trained:
            sources = planned_sources(config)
            run.require_same(config, fingerprints(list_shards(config.data.corpora), sources))
        return run.summary() is not None

    def _submit(self, name: str, command: str) -> None:
        config = self.path / "plans" / f"{name}.yaml"
        if (receipt := config.with_suffix(".submitted")).exists():
            return
        try:
            words = [
                *shlex.split(command),
                "--config",
                str(config),
                "--out",
                str(self.run(name).path),
            ]
            subprocess.run(words, stdout=2, check=True)  # stdout is for the results
        except (ValueError, OSError, subprocess.CalledProcessError) as error:
            raise UserError(f"--submit failed for {name}: {error}") from None
        receipt.touch()


def _trained(configs: Sequence[Config]) -> Tokenizer:
    say("training a tokenizer")
    settings, held_out = configs[0].tokenizer, max(config.data.held_out for config in configs)
    corpora = sorted({storage.resolved(path) for c in configs for path in c.data.corpora.values()})
    share = settings.sample_characters // max(len(corpora), 1)
    samples = [sample_texts(list_shards({"": path}), share, held_out) for path in corpora]
    return train_bpe(chain(*samples), settings.vocab_size)
