"""Which documents a run reads, and in what proportions."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from trainer.config.fields import (
    AnyCase,
    Count,
    Label,
    Labels,
    Natural,
    NonNegative,
    OneOrMany,
    Section,
    Share,
    suggestion,
)

Domain = Annotated[Literal["general", "code", "math"], AnyCase]


class Bounds(Section):
    """Both ends count."""

    min: float | None = None
    max: float | None = None


class Source(Section):
    """The documents that meet every condition given."""

    corpus: Labels = ()
    domain: Annotated[tuple[Domain, ...], OneOrMany] = ()
    language: Labels = ()
    except_language: Labels = ()
    topic: Labels = ()
    format: Labels = ()
    min_quality: float | None = None
    max_quality: float | None = None
    min_tokens: Count | None = None
    columns: dict[str, Bounds | Labels] = Field(default_factory=dict)


BUILT_IN_SOURCES = {
    "all": Source(),
    "general": Source(domain=("general",), language=("en",)),
    "math": Source(domain=("math",)),
    "code": Source(domain=("code",)),
    "multilingual": Source(domain=("general",), except_language=("en",)),
}

MIX_PRESETS = {
    "natural": {"all": 1},
    "llama3": {"general": 50, "math": 25, "code": 17, "multilingual": 8},
}


def _preset(mix: Any) -> Any:
    if not isinstance(mix, str):
        return mix
    if mix.lower() not in MIX_PRESETS:
        raise ValueError(f"no mix preset is called {mix!r}; {suggestion(mix, list(MIX_PRESETS))}")
    return MIX_PRESETS[mix.lower()]


def _used_sources(mix: dict[str, float]) -> dict[str, float]:
    """Drops zero weights and sorts, so that the order of lines in a file changes nothing."""
    if not any(mix.values()):
        raise ValueError("a mix needs a source with a weight above 0")
    return {name: weight for name, weight in sorted(mix.items()) if weight}


Mix = Annotated[dict[Label, NonNegative], BeforeValidator(_preset), AfterValidator(_used_sources)]


class Fim(Section):
    """How a source's training documents are cut for filling in the middle."""

    rate: Share = 0.5
    spm: Share = 0.5
    max_middle: Count = 4000
    window: Count = 8000


class DataConfig(Section):
    corpora: dict[Label, str] = Field(default_factory=dict)
    sources: dict[Label, Source] = Field(default_factory=dict)
    mix: Mix = Field(default_factory=lambda: {"all": 1.0})
    downsample_topics: dict[Label, Share] = Field(default_factory=dict)
    downsample_formats: dict[Label, Share] = Field(default_factory=dict)
    repeat_by_quality: dict[float, Annotated[Count, Field(le=100)]] = Field(default_factory=dict)
    fim: dict[Label, Fim] = Field(default_factory=dict)
    held_out: Annotated[float, Field(ge=0, lt=1)] = 0.001
    seed: Natural | None = None
    skip: dict[Label, Natural] = Field(default_factory=dict)
    cache: str | None = None
    first_use_bytes: Count = 10_000_000_000

    @property
    def downsampled(self) -> dict[str, dict[str, float]]:
        return {"topic": self.downsample_topics, "format": self.downsample_formats}

    @property
    def known_sources(self) -> dict[str, Source]:
        return BUILT_IN_SOURCES | self.sources


class TokenizerConfig(Section):
    name: str | None = None
    bos: str | None = None
    eos: str | None = None
    vocab_size: Count = 32_768
    sample_characters: Count = 200_000_000
