"""From the network's scores to the blocks that are kept."""

from libc.math cimport tanh

from transforms.html.page cimport CODE, MENU, Block

import numpy as np

from transforms.html.marks import MATH

# Added to all log odds: later stages remove boilerplate, but nothing brings back lost text.
cdef double LEANING = 0.3
# Added for code and math, which are seldom boilerplate and costly to lose.
cdef double LITERAL_LEANING = 3
# Above these log odds, a block is kept if the text around it needs it.
cdef double PLAUSIBLE = -2
cdef int MAX_GAP = 3
cdef int MAX_BYLINE = 7  # blocks that may stand between a headline and its text


def choose(list blocks, seen, const double[::1] logits):
    cdef const double[::1] size = seen.size
    cdef const int[::1] level = seen.level
    chances = _chances(blocks, logits, size)
    cdef double[::1] chance = chances
    cdef double least = _half_of_best_f1(chance, size, np.argsort(-chances, kind="stable"))
    cdef double plausible = _sigmoid(PLAUSIBLE)
    cdef Py_ssize_t i, last_text = -1, count = len(blocks)
    cdef Py_ssize_t before = -count - MAX_GAP, after = -1  # the nearest blocks that F1 keeps
    cdef list kept = []
    for i in range(count):
        while after < i or (after < count and not chance[after] > least):
            after += 1
        if after == i:
            before = i
        elif after == count or chance[i] <= plausible or not _connects(before, i, after, level[i]):
            continue
        kept.append(blocks[i])
        if not level[i]:
            last_text = len(kept)
    return kept if last_text < 0 else kept[:last_text]  # no headings with nothing under them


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


cdef bint _connects(Py_ssize_t before, Py_ssize_t i, Py_ssize_t after, int level) noexcept:
    """Short gaps in kept text, and the headings over it. Word F1 hardly sees them; readers do."""
    if after - before <= MAX_GAP + 1:
        return True
    return after - i <= MAX_BYLINE + 1 if level == 1 else level > 0 and after == i + 1


cdef inline double _sigmoid(double logit) noexcept:
    return (1 + tanh(logit / 2)) / 2
