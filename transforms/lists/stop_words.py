"""Words that running text in a language can hardly do without."""

from functools import cache
from pathlib import Path

from transforms.lists.word_lists import DATA, EVERY_LANGUAGE, list_files, named_lists, shipped_lists
from transforms.text.hashing import Hashes
from transforms.text.words import LATIN_END, split_words


@cache
def stop_words(language: str, is_latin: bool, lists: tuple[str, ...] = ()) -> Hashes:
    """Empty without a list in that script, as for romanised Arabic. A named list replaces ours."""
    named = named_lists(lists)
    words = named.get(language) or shipped_lists("stop_words").get(language, [])
    words = [word for word in words if (word[0] < LATIN_END) == is_latin]
    return split_words(" ".join(words + named.get(EVERY_LANGUAGE, []) if words else ())).hashes


def stop_word_files(lists: tuple[str, ...]) -> list[Path]:
    named_lists(lists)
    return [DATA / "stop_words.txt", *(path for _, path in list_files(lists))]
