"""What a command says of a finished run, and an accuracy with its interval."""

from pathlib import Path
from typing import Any, NamedTuple

Z = 1.96


class Accuracy(NamedTuple):
    """With Wilson's 95% interval, which takes the items as independent."""

    items: int
    accuracy: float
    low: float
    high: float

    @classmethod
    def of(cls, share: float, items: int) -> "Accuracy":
        middle = (share * items + Z**2 / 2) / (items + Z**2)
        margin = Z * (share * (1 - share) * items + Z**2 / 4) ** 0.5 / (items + Z**2)
        return cls(items, share, max(0, middle - margin), min(1, middle + margin))

    def __str__(self) -> str:
        return f"{self.accuracy:.1%} of {self.items:,} (95%: {self.low:.1%} to {self.high:.1%})"


def describe_run(summary: dict[str, Any], model: Path) -> str:
    lines = [f"trained {summary['steps']:,} steps on {summary['tokens']:,} tokens"]
    lines += describe_held_out(summary)
    if failed := [stage["name"] for stage in summary["stages"] if stage["gate"] == "not_passed"]:
        lines.append(f"ended at their budget without passing the gate: {', '.join(failed)}")
    return "\n".join([*lines, f"model: {model}"])


def describe_held_out(summary: dict[str, Any]) -> list[str]:
    lines = []
    if "held_out_loss" in summary:
        before, after = summary["initial_held_out_loss"], summary["held_out_loss"]
        lines.append(f"held-out loss {before:.4f} -> {after:.4f}")
    if pairs := summary.get("held_out_pairs"):
        accuracy = Accuracy.of(summary["held_out_accuracy"], pairs)
        lines.append(f"held-out pairs ranked right: {accuracy}")
    return lines
