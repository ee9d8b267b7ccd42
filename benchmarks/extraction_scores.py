"""Scores of extracted text against the references of a page set.

Word F1 is the mean over pages of the F1 of the two bags of words (a Han or kana character is one
word). A formula is kept if its LaTeX is in the text, white space aside. A code block is kept if
its lines stand in a row with their relative indentation.
"""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from transforms.html.training.references import Record, words


def word_f1(predicted: str, truth: str) -> float:
    got, want = Counter(words(predicted)), Counter(words(truth))
    return 2 * (got & want).total() / max(got.total() + want.total(), 1)


def has_formula(predicted: str, formula: str) -> bool:
    wanted = _squeeze(formula)
    if re.match(r"\s*\{\\(?:display|text)style", formula):
        wanted = wanted[1:-1]
    return wanted in _squeeze(predicted)


def has_code(predicted: str, block: str) -> bool:
    want, got = _code_lines(block), _code_lines(predicted)
    wanted = textwrap.dedent("\n".join(want))
    return any(
        textwrap.dedent("\n".join(got[i : i + len(want)])) == wanted
        for i, line in enumerate(got)
        if line.strip() == want[0].strip()
    )


def score(pages: Iterable[Record], texts: Iterable[str]) -> dict[str, float]:
    """`texts` holds what was extracted from each page, or nothing where a page was removed."""
    results: dict[str, list[float]] = defaultdict(list)
    for page, text in zip(pages, texts, strict=True):
        if "text" in page:
            f1 = word_f1(text, page["text"])
            results["f1"].append(f1)
            results[f"f1 {page['kind']}"].append(f1)
        if formulas := page.get("formulas"):
            results["formulas"].append(fmean(has_formula(text, f) for f in formulas))
        if blocks := page.get("code"):
            results["code"].append(fmean(has_code(text, block) for block in blocks))
    return {name: round(fmean(values), 3) for name, values in sorted(results.items())}


def _squeeze(latex: str) -> str:
    return re.sub(r"\s+|\\(?:display|text)style", "", latex)


def _code_lines(text: str) -> list[str]:
    lines = text.replace("\xa0", " ").expandtabs(4).splitlines()
    return [line.rstrip() for line in lines if line.strip()]
