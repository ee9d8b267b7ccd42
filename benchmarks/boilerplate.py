"""What `boilerplate` cuts of pages that it never saw: `python -m benchmarks.boilerplate DATA`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import typer

from classifiers.building.line_examples import SOURCES, Page, real_pages
from classifiers.building.sources import rows
from transforms.boilerplate import Boilerplate
from transforms.document import Text
from transforms.plain_text import plain_content

HEADING_CHARS, PARAGRAPH_CHARS = 60, 200


def _cut(text: str) -> tuple[list[str], set[int]]:
    body = Text(plain_content(text))
    return body.lines, set(Boilerplate().lines_to_cut(body))


def _groups(page: Page) -> Iterator[tuple[str, bool, int]]:
    """A line's groups, whether it is cut, and what it counts for."""
    lines, cut = _cut("\n".join(" ".join(line.split()) for line in page.lines))
    for number, (line, is_out) in enumerate(zip(lines, page.boilerplate, strict=False)):
        kind = "boilerplate" if is_out else "good"
        yield f"{kind} lines", number in cut, 1
        yield f"{kind} characters", number in cut, len(line)
        below = "".join(lines[number + 1 : number + 2])
        if not is_out and len(line) <= HEADING_CHARS and len(below) >= PARAGRAPH_CHARS:
            yield "headings", number in cut, 1


def line_figures(data: Path, sources: Sequence[str] = SOURCES) -> dict[str, dict[str, float]]:
    """By set, the share of each group that is cut."""
    found: dict[str, dict[str, list[tuple[bool, int]]]] = defaultdict(lambda: defaultdict(list))
    for page in real_pages(data, held_out=True, sources=sources):
        for group, is_cut, weight in _groups(page):
            found[page.source][group].append((is_cut, weight))
    return {
        source: {group: fmean(*zip(*each, strict=True)) for group, each in sorted(groups.items())}
        for source, groups in found.items()
    }


def clean_text_lost(data: Path, name: str) -> float:
    texts = [row["text"] for row in rows(data / f"{name}.jsonl.xz")]
    return sum(len(lines[n]) for lines, cut in map(_cut, texts) for n in cut) / sum(map(len, texts))


def main(data: Path) -> None:
    for source, figures in line_figures(data).items():
        print(source, ", ".join(f"{group} {share:.1%}" for group, share in figures.items()))
    for name in ("clean/c4", "clean/wikipedia"):
        print(name, f"{clean_text_lost(data, name):.3%}")


if __name__ == "__main__":
    typer.run(main)
