"""From the network's scores to the blocks that are kept."""

from libc.math cimport tanh

from transforms.html.page cimport CODE, MENU, Block

import numpy as np

from transforms.html.furniture import drop_furniture, drop_repeats
from transforms.html.marks import MATH
from transforms.html.runs import complete

# Added to all log odds: later stages remove boilerplate, but nothing brings back lost text.
cdef double LEANING = 0.5
# Added for code and math, which are seldom boilerplate and costly to lose.
cdef double LITERAL_LEANING = 3


def choose(list blocks, seen, const double[::1] logits):
    cdef const double[::1] size = seen.size
    cdef const int[::1] level = seen.level
    chances = _chances(blocks, logits, size)
    kept = chances > _half_of_best_f1(chances, size, np.argsort(-chances, kind="stable"))
    cdef unsigned char[::1] keep = kept.view(np.uint8)
    complete(blocks, seen, chances, keep)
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


cdef _chances(list blocks, const double[::1] logits, const double[::1] size):
    chances = np.zeros(len(blocks))
    cdef double[::1] chance = chances
    cdef double letters = 0, hidden_letters = 0
    cdef Py_ssize_t i
    cdef Block block
    for i, block in enumerate(blocks):
        if block.kind != MENU:
            is_literal = not block.hidden and (block.kind == CODE or MATH in block.text)
            chance[i] = _sigmoid(logits[i] + LEANING + (LITERAL_LEANING if is_literal else 0))
            letters += chance[i] * size[i]
            hidden_letters += chance[i] * size[i] * block.hidden
    # Some pages arrive hidden as a whole, for a script to show.
    if hidden_letters < max(0.9 * letters, 100):
        for i, block in enumerate(blocks):
            if block.hidden and block.kind != CODE:
                chance[i] = 0
    return chances


cdef double _half_of_best_f1(
    const double[::1] chance, const double[::1] size, const Py_ssize_t[::1] likeliest_first
) except -1:
    """A block raises the expected F1 if its chance is above this."""
    cdef double wanted = 0, hits = 0, taken = 0, best = 0
    cdef Py_ssize_t i
    for i in likeliest_first:
        wanted += chance[i] * size[i]
    for i in likeliest_first:
        hits, taken = hits + chance[i] * size[i], taken + size[i]
        best = max(best, hits / (taken + wanted))
    return best


cdef inline double _sigmoid(double logit) noexcept:
    return (1 + tanh(logit / 2)) / 2
