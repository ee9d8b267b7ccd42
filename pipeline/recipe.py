"""The recipe: which stages run, and with what settings."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import pyarrow as pa
from pydantic import ByteSize, Field, InstanceOf, field_validator, model_validator

from pipeline.inputs.tabular import Columns
from pipeline.output.tables import ANNOTATIONS, DATA, arrow_type
from transforms.blocklist import Blocklist
from transforms.boilerplate import Boilerplate
from transforms.corpus.exchange import CorpusStage
from transforms.decontaminate import Decontaminate
from transforms.dirty_words import DirtyWords
from transforms.domain import Domain
from transforms.extract import Extract
from transforms.heuristics import Heuristics
from transforms.junk import Junk
from transforms.language import Language
from transforms.line_dedup import LineDedup
from transforms.minhash import MinHash
from transforms.opt_out import OptOut
from transforms.pii import Pii
from transforms.quality import Quality
from transforms.repetition import Repetition
from transforms.safety import Safety
from transforms.selection import Select
from transforms.stage import Editor, Filter, Phase, RowFilter, Screen, Settings, Stage
from transforms.token_kl import TokenKl
from transforms.topic import Topic
from transforms.url_dedup import UrlDedup

StageKind = TypeVar("StageKind", bound=Stage)

REQUIRED = "extract"
"""The one stage that cannot be switched off."""


class Output(Settings):
    """How the corpus is laid out."""

    shard_size: ByteSize = Field(
        ByteSize(256 * 2**20), ge=1000, description="Size of a shard on disk, such as `1GB`."
    )
    annotate: bool = Field(
        False, description="Whether a page that a stage judges badly is flagged, and stays."
    )
    partitions: int | None = Field(
        None,
        ge=1,
        le=2**20,
        description="Partitions of dedup, which change no row. By default, enough for its memory.",
    )

    def columns(self) -> dict[str, object]:
        return dict.fromkeys(ANNOTATIONS, str) if self.annotate else {}


class Recipe(Settings):
    """Within a phase, stages run in the order in which they stand here."""

    read: Columns = Columns()
    opt_out: OptOut = OptOut()
    blocklist: Blocklist = Blocklist()
    extract: Extract = Extract()
    pii: Pii = Pii()
    language: Language = Language()
    boilerplate: Boilerplate = Boilerplate()
    domain: Domain = Domain()
    repetition: Repetition = Repetition()
    heuristics: Heuristics = Heuristics()
    dirty_words: DirtyWords = DirtyWords()
    safety: Safety = Safety()
    junk: Junk = Junk()
    token_kl: TokenKl = TokenKl()
    quality: Quality = Quality()
    topic: Topic = Topic()
    decontaminate: Decontaminate = Decontaminate()
    url_dedup: UrlDedup = UrlDedup()
    minhash: MinHash = MinHash()
    line_dedup: LineDedup = LineDedup()
    select: Select = Select()
    output: Output = Output()
    custom: dict[str, InstanceOf[Stage]] = Field({}, exclude=True)
    """A user's own stages by name. Each runs after those of ours that are of its kind."""

    @field_validator("custom")
    @classmethod
    def _named_freely(cls, stages: dict[str, Stage]) -> dict[str, Stage]:
        for name in stages:
            if name in cls.model_fields or not re.fullmatch("[a-z][a-z0-9_]*", name):
                raise ValueError(f"{name!r} is taken, or is not a name like my_filter")
        return stages

    @field_validator(REQUIRED)
    @classmethod
    def _must_run(cls, extract: Extract) -> Extract:
        if not extract.enabled:
            raise ValueError("extraction cannot be switched off; text input does not need it")
        return extract

    @model_validator(mode="after")
    def _has_sound_columns(self) -> Self:
        self.columns()
        return self

    @classmethod
    def stage_names(cls) -> list[str]:
        return [
            name for name, field in cls.model_fields.items() if isinstance(field.default, Stage)
        ]

    def stages(self) -> dict[str, Stage]:
        """In the order of the funnel."""
        stages = {name: getattr(self, name) for name in self.stage_names()} | self.custom
        return dict(sorted(stages.items(), key=lambda item: _turn(item[1])))

    def columns(self, until: Literal["extract"] | None = None) -> dict[str, pa.DataType]:
        """Those that the sections add to the corpus, or that those of the first phase do."""
        later = {**dict(self.running(Stage)), "output": self.output}
        sections = {"read": self.read, **(self.stages_of(until) if until else later)}
        found: dict[str, pa.DataType] = {}
        for section, settings in sections.items():
            for name, kind in settings.columns().items():
                if name in (*DATA.names, "notes", "ref") or not re.fullmatch(r"[^\W\d]\w*", name):
                    raise ValueError(f"{section}: the column name {name!r} is taken, or is no name")
                if found.setdefault(name, arrow_type(kind)) != arrow_type(kind):
                    raise ValueError(f"{section}: the column {name} already is {found[name]}")
        return found

    def source_files(self, name: str) -> list[Path]:
        """The module of a user's stage, so that editing it redoes its work."""
        return [Path(inspect.getfile(type(self.custom[name])))] if name in self.custom else []

    def running(self, kind: type[StageKind]) -> Iterator[tuple[str, StageKind]]:
        for name, section in self.stages().items():
            if isinstance(section, kind) and section.runs:
                yield name, section

    def screens(self) -> dict[str, Screen]:
        return dict(self.running(Screen))

    def editors(self) -> dict[str, Editor]:
        return dict(self.running(Editor))

    def filters(self, phase: Phase) -> dict[str, Filter]:
        return {name: stage for name, stage in self.running(Filter) if stage.phase == phase}

    def corpus_stages(self) -> dict[str, CorpusStage]:
        stages = [item for item in self.running(CorpusStage) if item[1].needs_corpus()]
        return dict(sorted(stages, key=lambda item: (item[1].follows_dedup, item[1].replaces)))

    def stages_of(self, phase: Phase) -> dict[str, Stage]:
        """Those that have a say in the phase's results."""
        early: dict[str, Stage] = {"extract": self.extract, **self.screens(), **self.editors()}
        return {**(early if phase == "extract" else self.corpus_stages()), **self.filters(phase)}

    def as_json(self) -> dict[str, Any]:
        """The recipe as a file would spell it in full."""
        return self.model_dump(mode="json") | {
            name: {"class": f"{type(s).__module__}:{type(s).__name__}", **s.model_dump(mode="json")}
            for name, s in self.custom.items()
        }


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def _turn(stage: Stage) -> int:
    if isinstance(stage, RowFilter):
        return 2
    return int(isinstance(stage, CorpusStage) and stage.replaces)
