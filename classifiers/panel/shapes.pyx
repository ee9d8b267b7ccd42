"""What a page and its lines look like, whatever their words. All processors agree on it."""

cimport cython
from cpython.unicode cimport (
    Py_UNICODE_ISALPHA,
    Py_UNICODE_ISDECIMAL,
    Py_UNICODE_ISLOWER,
    Py_UNICODE_ISSPACE,
    Py_UNICODE_ISUPPER,
)
from libc.math cimport sqrt
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

import numpy as np

cdef enum:
    LETTER, CAPITAL, DIGIT, SPACE, STOP, COMMA, DIVIDER, SIGN, KINDS

cdef enum:
    TABLED = 0x600
    SHORT_LINE = 30
    LONG_LINE = 150
    LONGEST_LINE = 400

COUNTS = (
    "letters", "capitals", "digits", "spaces", "stops", "commas", "dividers", "other_signs",
    "lines", "short_lines", "sentence_lines", "cut_lines", "in_long_lines", "in_sentence_lines",
)
LINE_SHAPE = (
    "width", "shortness", "paragraph", "ends_sentence", "trails_off", "ends_colon", "ends_comma",
    "starts_lower", "starts_digit", "starts_sign", "capitals", "digits", "spaces", "stops",
    "commas", "dividers", "other_signs",
)
DECAYS = (0.0, 0.6, 0.92)
"""Of the running means that stand for a line's neighbour, its block and its part of the page."""


cdef uint8_t _kind_of(Py_UCS4 character) noexcept:
    if Py_UNICODE_ISSPACE(character):
        return SPACE
    if character in ".!?。！？؟۔।॥።։។။":
        return STOP
    if character in ",，、،":
        return COMMA
    if character in "|/»›·•>_-–:：()[]【】":
        return DIVIDER
    if Py_UNICODE_ISDECIMAL(character):
        return DIGIT
    if Py_UNICODE_ISALPHA(character) or 0x300 <= character < 0x2000:  # or a vowel sign
        return CAPITAL if Py_UNICODE_ISUPPER(character) else LETTER
    return SIGN


cdef uint8_t[TABLED] _KINDS = [_kind_of(code) for code in range(TABLED)]


cdef inline uint8_t _kind(Py_UCS4 character) noexcept:
    return _KINDS[<uint32_t>character] if <uint32_t>character < TABLED else _kind_of(character)


cdef struct Line:
    Py_ssize_t width
    Py_UCS4 last, before


cdef inline void _add(Line *line, Py_ssize_t *tally, Py_UCS4 character) noexcept:
    cdef uint8_t kind = _kind(character)
    tally[kind] += 1
    if kind != SPACE:
        line.before, line.last = line.last, character
        line.width += 3 if 0x2E80 <= character < 0xD800 else 1  # an ideograph says more


cdef inline bint _trails_off(Line *line) noexcept:
    return line.last == "…" or (line.before in ".…" and line.last in ".]")


cdef inline bint _ends_sentence(Line *line) noexcept:
    if _trails_off(line):
        return False
    return _kind(line.last) == STOP or (
        _kind(line.before) == STOP and not Py_UNICODE_ISALPHA(line.last)
    )


def counts(str text not None):
    """What `COUNTS` names."""
    cdef Py_ssize_t[KINDS] tally
    cdef Py_ssize_t lines = 0, short = 0, sentences = 0, cut = 0, in_long = 0, in_sentences = 0
    cdef Line line = Line(0, 0, 0)
    cdef Py_UCS4 character
    memset(tally, 0, sizeof(tally))
    for character in text + "\n":
        if character != "\n":
            _add(&line, tally, character)
        elif line.width:
            lines += 1
            short += line.width <= SHORT_LINE
            in_long += line.width * (line.width >= LONG_LINE)
            cut += _trails_off(&line)
            if _ends_sentence(&line):
                sentences, in_sentences = sentences + 1, in_sentences + line.width
            line.width = 0
    tally[LETTER] += tally[CAPITAL]
    kinds = [tally[kind] for kind in range(KINDS)]
    return (*kinds, lines, short, sentences, cut, in_long, in_sentences)


def line_shapes(list lines not None):
    """A row of what `LINE_SHAPE` names for each line. None is blank, or starts with a space."""
    result = np.empty((len(lines), len(LINE_SHAPE)))
    cdef double[:, ::1] rows = result
    cdef Py_ssize_t[KINDS] tally
    cdef Py_ssize_t number, kind
    cdef Py_UCS4 character, first
    cdef Line line
    cdef str text
    cdef double *row
    for number, text in enumerate(lines):
        row, first, line = &rows[number, 0], text[0], Line(0, 0, 0)
        memset(tally, 0, sizeof(tally))
        for character in text:
            _add(&line, tally, character)
        row[0] = sqrt(<double>min(line.width, LONGEST_LINE) / LONGEST_LINE)
        row[1] = 10.0 / (10 + line.width)
        row[2] = <double>min(line.width, LONG_LINE) / LONG_LINE * _ends_sentence(&line)
        row[3], row[4] = _ends_sentence(&line), _trails_off(&line)
        row[5], row[6] = line.last in ":：", _kind(line.last) == COMMA or line.last == ";"
        row[7], row[8] = Py_UNICODE_ISLOWER(first), _kind(first) == DIGIT
        row[9] = _kind(first) > SPACE
        for kind in range(CAPITAL, KINDS):
            row[9 + kind] = sqrt(<double>tally[kind] / (len(text) + 2))
    return result


@cython.boundscheck(False)
@cython.wraparound(False)
def in_context(const double[:, ::1] rows not None, Py_ssize_t shared):
    """Each row, then running means of the first `shared` columns above it and below it."""
    cdef Py_ssize_t count = rows.shape[0], place = rows.shape[1], step, row, start, _, column
    cdef double decay
    if not 0 <= shared <= place:
        raise ValueError("the shapes do not fit")
    result = np.zeros((count, place + 2 * len(DECAYS) * shared))
    result[:, :place] = rows
    cdef double[:, ::1] found = result
    for decay in DECAYS:
        for start, step in ((0, 1), (count - 1, -1)):
            row = start
            for _ in range(count - 1):
                for column in range(shared):
                    found[row + step, place + column] = (
                        decay * found[row, place + column] + (1 - decay) * rows[row, column]
                    )
                row += step
            place += shared
    return result
