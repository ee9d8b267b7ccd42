"""From the network's scores to the blocks that are kept."""

from libc.math cimport exp

from transforms.html.features cimport Features
from transforms.html.furniture cimport drop_furniture, drop_repeats
from transforms.html.page cimport CODE, MENU, Block
from transforms.html.runs cimport complete

import numpy as np

from transforms.html import marks

cdef Py_UCS4 MATH = marks.MATH
# Added to the log odds of code and math, which are seldom boilerplate and costly to lose.
cdef double LITERAL_LEANING = 3
cdef int MAX_TURNS = 20


def choose(list blocks, Features seen not None, const double[::1] logits):
    cdef const double[::1] size = seen.size
    cdef const int[::1] level = seen.level
    cdef double[::1] chance = _chances(blocks, logits, size)
    cdef unsigned char[::1] keep = bytearray(len(blocks))
    _keep_for_best_f1(chance, size, keep)
    complete(blocks, seen, chance, keep)
    drop_furniture(blocks, seen, keep)
    drop_repeats(blocks, seen, keep)
    cdef Py_ssize_t i, last_text = -1
    cdef list chosen = []
    for i in range(len(blocks)):
        if keep[i]:
            chosen.append(blocks[i])
            if not level[i]:
                last_text = len(chosen)
    return chosen if last_text < 0 else chosen[:last_text]  # no headings with nothing under them


cdef double[::1] _chances(list blocks, const double[::1] logits, const double[::1] size):
    cdef double[::1] chance = np.zeros(len(blocks))
    cdef double letters = 0, hidden_letters = 0
    cdef Py_ssize_t i
    cdef Block block
    for i, block in enumerate(blocks):
        if block.kind != MENU:
            is_literal = not block.hidden and (block.kind == CODE or MATH in block.text)
            chance[i] = _sigmoid(logits[i] + (LITERAL_LEANING if is_literal else 0))
            letters += chance[i] * size[i]
            hidden_letters += chance[i] * size[i] * block.hidden
    # Some pages arrive with most of their text hidden, for a script to show.
    if hidden_letters < max(0.6 * letters, 100):
        for i, block in enumerate(blocks):
            if block.hidden and block.kind != CODE:
                chance[i] = 0
    return chance


cdef _keep_for_best_f1(const double[::1] chance, const double[::1] size, unsigned char[::1] keep):
    """A block raises the expected F1 if its chance is above half of it. Both soon settle."""
    cdef double wanted = 0, hits, taken, half = 0
    cdef Py_ssize_t i, _
    for i in range(len(chance)):
        wanted += chance[i] * size[i]
    for _ in range(MAX_TURNS):
        hits = taken = 0
        for i in range(len(chance)):
            keep[i] = chance[i] > half
            hits, taken = hits + keep[i] * chance[i] * size[i], taken + keep[i] * size[i]
        if hits <= half * (taken + wanted) * (1 + 1e-9):
            break
        half = hits / (taken + wanted)


cdef inline double _sigmoid(double logit) noexcept:
    return 1 / (1 + exp(-logit))
