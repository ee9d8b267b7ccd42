"""The languages that the panel has been shown to handle, by either of two tests."""

import numpy as np

from classifiers.building.examples import Example
from classifiers.building.labels import VERDICT_SCORE
from classifiers.building.names import COLUMNS
from classifiers.building.vocabulary import Matrix
from classifiers.languages import language_code

MIN_AGREEMENT = 0.25
"""The correlation of a single sentence's topic and quality sums with its English original's."""
MIN_TEXTS, MIN_CORRELATION, MAX_LOST = 50, 0.45, 0.1


def by_translations(sums: dict[str, Matrix]) -> set[str]:
    """`sums` has, by language and script, a row for each of the same sentences."""
    scaled = {name: (each - each.mean(axis=0)) / each.std(axis=0) for name, each in sums.items()}
    agreement = {name: (each * scaled["eng_Latn"]).mean() for name, each in scaled.items()}
    return {language_code(name) for name, value in agreement.items() if value >= MIN_AGREEMENT}


def by_verdicts(examples: list[Example], answers: Matrix) -> set[str]:
    """Those whose web texts it ranks as the verdicts do, and whose sound ones it keeps.

    The word weights behind an answer never saw its example, though the small networks did.
    """
    languages = np.array([e.language if e.source == "labels/language" else "" for e in examples])
    scores, junk = (
        np.array([e.labels.get(name, np.nan) for e in examples]) for name in (VERDICT_SCORE, "junk")
    )
    guesses, is_flagged = answers[:, COLUMNS.index("score")], answers[:, COLUMNS.index("junk")] > 0
    return {
        language
        for language in set(languages.tolist()) - {""}
        if (own := languages == language).sum() >= MIN_TEXTS
        and np.corrcoef(guesses[own], scores[own])[0, 1] >= MIN_CORRELATION
        and is_flagged[own & (junk == 0)].mean() <= MAX_LOST
    }
