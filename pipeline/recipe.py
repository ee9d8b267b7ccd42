"""The recipe: which stages run, and with what settings."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ByteSize, Field, InstanceOf, field_validator

from pipeline.inputs.tabular import Columns
from transforms.blocklist import Blocklist
from transforms.corpus.exchange import CorpusStage
from transforms.decontaminate import Decontaminate
from transforms.dirty_words import DirtyWords
from transforms.domain import Domain
from transforms.extract import Extract
from transforms.heuristics import Heuristics
from transforms.language import Language
from transforms.line_dedup import LineDedup
from transforms.minhash import MinHash
from transforms.pii import Pii
from transforms.quality import Quality
from transforms.repetition import Repetition
from transforms.stage import Filter, Screen, Settings, Stage
from transforms.token_kl import TokenKl
from transforms.topic import Topic
from transforms.url_dedup import UrlDedup

StageKind = TypeVar("StageKind", bound=Stage)

ALWAYS_RUN = ("extract", "language")
"""Every document needs its text and its language, so these run whether on or off."""


class Output(Settings):
    """How the corpus is laid out."""

    shard_size: ByteSize = Field(
        ByteSize(256 * 2**20), ge=1000, description="Size of a shard on disk, such as `1GB`."
    )


class Recipe(Settings):
    """Within a phase, stages run in the order in which they stand here."""

    read: Columns = Columns()
    blocklist: Blocklist = Blocklist()
    extract: Extract = Extract()
    pii: Pii = Pii()
    language: Language = Language()
    url_dedup: UrlDedup = UrlDedup()
    minhash: MinHash = MinHash()
    line_dedup: LineDedup = LineDedup()
    domain: Domain = Domain()
    repetition: Repetition = Repetition()
    heuristics: Heuristics = Heuristics()
    dirty_words: DirtyWords = DirtyWords()
    token_kl: TokenKl = TokenKl()
    quality: Quality = Quality()
    topic: Topic = Topic()
    decontaminate: Decontaminate = Decontaminate()
    output: Output = Output()
    custom: dict[str, InstanceOf[Stage]] = Field({}, exclude=True)
    """A user's own stages by name. They run after ours."""

    @field_validator("custom")
    @classmethod
    def _named_freely(cls, stages: dict[str, Stage]) -> dict[str, Stage]:
        for name in stages:
            if name in cls.model_fields or not re.fullmatch("[a-z][a-z0-9_]*", name):
                raise ValueError(f"{name!r} is taken, or is not a name like my_filter")
        return stages

    @field_validator("extract")
    @classmethod
    def _must_run(cls, extract: Extract) -> Extract:
        if not extract.enabled:
            raise ValueError("extraction cannot be switched off; text input does not need it")
        return extract

    @classmethod
    def stage_names(cls) -> list[str]:
        return [
            name for name, field in cls.model_fields.items() if isinstance(field.default, Stage)
        ]

    def stages(self) -> dict[str, Stage]:
        return {name: getattr(self, name) for name in self.stage_names()} | self.custom

    def source_files(self, name: str) -> list[Path]:
        """The module of a user's stage, so that editing it redoes its work."""
        return [Path(inspect.getfile(type(self.custom[name])))] if name in self.custom else []

    def running(self, kind: type[StageKind]) -> Iterator[tuple[str, StageKind]]:
        for name, section in self.stages().items():
            if isinstance(section, kind) and (section.enabled or name in ALWAYS_RUN):
                yield name, section

    def screens(self) -> dict[str, Screen]:
        return dict(self.running(Screen))

    def early_filters(self) -> dict[str, Filter]:
        return {name: stage for name, stage in self.running(Filter) if stage.phase == "extract"}

    def corpus_stages(self) -> dict[str, CorpusStage]:
        return {name: stage for name, stage in self.running(CorpusStage) if stage.needs_corpus()}

    def late_filters(self) -> dict[str, Filter]:
        return {name: stage for name, stage in self.running(Filter) if stage.phase == "refine"}

    def as_json(self) -> dict[str, Any]:
        """The recipe as a file would spell it in full."""
        return self.model_dump(mode="json") | {
            name: {"class": f"{type(s).__module__}:{type(s).__name__}", **s.model_dump(mode="json")}
            for name, s in self.custom.items()
        }
