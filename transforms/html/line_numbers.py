"""Line numbers in code that no class gives away."""

import re

_LEADING = re.compile(r"\s*([0-9]{1,5})")
_SEPARATOR = re.compile(r" ?[.:|)](?= |$)")
_CODE_LIKE = re.compile(r"[;{}]$|\w\(.{0,80}\)|\w ?= ?\S|^[$#] |^(?:import|def|return) |</")


def looks_like_code(text: str) -> bool:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    return 3 * sum(len(line) < 200 and bool(_CODE_LIKE.search(line)) for line in lines) > len(lines)


def unnumbered(code: str, is_set_apart: bool) -> str:
    """`is_set_apart`: the first number is an element of its own. Else the rest must be code."""
    first = _LEADING.match(code)
    if first is None or not (start := int(first[1])):  # what counts from 0 is a table of data
        return code
    lines = code.split("\n")
    rest = _beside(lines, start) or _above(lines, start) or _in_front(lines, start)
    text = "\n".join(rest).strip("\n")
    if not any(map(str.isalpha, text)):
        return code
    return text if is_set_apart or (len(rest) > 2 and looks_like_code(text)) else code


def _beside(lines: list[str], start: int) -> list[str]:
    """A column of all numbers comes first."""
    count = next((n for n, line in enumerate(lines) if line.strip() != str(start + n)), 0)
    return lines[count:] if count > 1 and abs(len(lines) - 2 * count) <= 1 else []


def _above(lines: list[str], start: int) -> list[str]:
    """Each number is a line before its own, which is missing if it is blank."""
    rest: list[str] = []
    is_due = False
    for line in lines:
        if line.strip() == str(start + len(rest)):
            rest.append("")
            is_due = True
        elif is_due:
            rest[-1], is_due = line, False
        elif line:
            return []
    return rest if len(rest) > 1 else []


def _in_front(lines: list[str], start: int) -> list[str]:
    """Each line begins with its number, and what parts the two is as wide on all lines."""
    rest = []
    for number, line in enumerate(lines, start):
        line = line.lstrip().lstrip("0")
        if not line.startswith(str(number)):
            return []
        rest.append(line.removeprefix(str(number)))
    if len(rest) < 2 or all(line.startswith((",", ";")) for line in rest):
        return []
    if all(map(_SEPARATOR.match, rest)):
        rest = [_SEPARATOR.sub("", line, count=1) for line in rest]
    margin = min((len(line) - len(line.lstrip()) for line in rest if line), default=0)
    return [line[margin:] for line in rest]
