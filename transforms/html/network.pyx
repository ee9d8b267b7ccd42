# cython: wraparound=False, initializedcheck=False
"""The network that scores blocks. A test holds it to the torch model that trains its weights.

Every sum has a fixed order, which BLAS does not promise, so all processors give the same scores.
"""

cimport cython
from libc.math cimport pow
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from transforms.html.features cimport Features
from transforms.html.rows cimport LANES, TILE, Means, Rows, copied, empty

import numpy as np

cdef extern from "dense.h":
    ctypedef struct Part:
        const float** rows
        Py_ssize_t width
    void dense_tile(const Part*, Py_ssize_t, const float*, const float*, Py_ssize_t, float*)

cpdef enum:
    ROUNDS = 2
    NEARBY = 6  # blocks before and after a block that it hears from

cdef enum:
    MAX_PARTS = 12


cdef inline void _add(float* total, const float* row, Py_ssize_t width) noexcept:
    cdef Py_ssize_t k
    for k in range(width):
        total[k] += row[k]


@cython.final
cdef class Network:
    """Words and messages are `LANES` wide, and other layers a multiple of that."""

    cdef dict weights
    cdef int64_t[::1] keys  # a hash table of the vocabulary, in which -1 is a free slot
    cdef short[::1] numbers  # a free slot has that of a row of zeros

    def __init__(self, arrays):
        arrays = dict(arrays)
        vocabulary = arrays.pop("vocabulary").tolist()
        if any([arrays[name].shape[1] != LANES for name in ("embedding", "tell0.weight")]):
            raise ValueError(f"words and messages must be {LANES} wide")
        arrays["embedding"] = np.pad(arrays["embedding"], ((0, 1), (0, 0)))
        self.weights = {name: copied(np.atleast_2d(array)) for name, array in arrays.items()}
        self.keys = np.full(4 << len(vocabulary).bit_length(), -1, np.int64)
        self.numbers = np.full(len(self.keys), len(vocabulary), np.short)
        for number, key in enumerate(vocabulary):
            slot = _slot(&self.keys[0], len(self.keys), key)
            self.keys[slot], self.numbers[slot] = key, number

    def logits(self, Features seen not None):
        cdef const int[::1] box = seen.box, parent = seen.parent, start = seen.start, end = seen.end
        cdef const int[::1] peers = seen.peers, heading = seen.heading
        cdef const double[::1] size = seen.size
        cdef Rows bags = self.embed(seen.words), boxes, blocks, told, inside, first, change
        cdef Means means
        boxes = self.layer("box", [copied(seen.boxes), bags.take(seen.box_label)])
        own = [copied(seen.blocks), bags.take(seen.block_label), bags.take(seen.opening)]
        blocks = self.layer("block", [*own, self.inherit(boxes, parent).take(box)])
        for step in range(ROUNDS):
            told = self.layer(f"tell{step}", [blocks])
            means = Means(told, size)
            inside = means.within(start, end)
            boxes = self.layer(f"box{step}", [boxes, inside, inside.take(parent), told.take(start)])
            first = boxes.take(parent[:1])
            heard = [
                told.shifted(-1),
                told.shifted(1),
                means.around(-NEARBY, 0),
                means.around(1, NEARBY + 1),
                self.layer(f"page{step}", [first]),
                means.among(peers, size),
                told.take(heading),
                self.inherit(boxes, parent).take(box),
            ]
            change = self.layer(f"block{step}", [blocks, *heard])
            _add(blocks.cells, change.cells, min(blocks.width, change.width) * blocks.count)
        return self.out(blocks)

    @cython.boundscheck(False)
    cdef Rows embed(self, const int64_t[::1] words):
        """For each bag, the sum of its known words, scaled down by their number."""
        cdef Rows embedding = self.weights["embedding"], bags
        cdef Py_ssize_t i, k, bag, number, known, count = 0, length = len(words)
        cdef Py_ssize_t slots = len(self.keys), unknown = embedding.count - 1
        cdef float[LANES] total
        cdef float scale
        for i in range(length):
            count += words[i] == 0
        bags, i = empty(max(count, 1), LANES).cleared(), 0
        for bag in range(count):
            memset(total, 0, sizeof(total))
            known = 0
            while True:
                number = self.numbers[_slot(&self.keys[0], slots, words[i])]
                _add(total, embedding.cells + number * LANES, LANES)
                known, i = known + (number != unknown), i + 1
                if i == length or not words[i]:
                    break
            scale = pow(known, -0.4)
            for k in range(LANES):
                bags.cells[bag * LANES + k] = total[k] * scale
        return bags

    cdef Rows inherit(self, Rows boxes, const int[::1] parent):
        """For each box, a sum over the 16 boxes from it upwards. Some columns fade faster."""
        cdef Rows sums = empty(boxes.count, boxes.width).cleared()
        cdef Rows fading = self.weights["fading"]
        cdef Py_ssize_t b, k, depth, width = min(boxes.width, fading.width)
        cdef int[16] chain
        for b in range(1, boxes.count):  # the page itself hands nothing down
            chain[0], depth, total = b, 1, sums.row(b)
            while depth < 16 and parent[chain[depth - 1]]:
                chain[depth], depth = parent[chain[depth - 1]], depth + 1
            if depth < 16:  # then the parent's sum holds all but the last step
                memcpy(total, sums.row(parent[b]), width * sizeof(float))
                depth = 1
            for depth in range(depth - 1, -1, -1):
                row = boxes.row(chain[depth])
                for k in range(width):
                    total[k] = total[k] * fading.cells[k] + row[k]
        return sums

    cdef Rows layer(self, str name, list inputs):
        cdef Rows weight = self.weights[f"{name}.weight"], bias = self.weights[f"{name}.bias"]
        cdef Rows rows, out = empty((<Rows>inputs[0]).count, weight.width)
        cdef Part[MAX_PARTS] parts
        cdef Py_ssize_t first, i, number, width = sum([rows.width for rows in inputs])
        if (width, bias.width) != (weight.count, weight.width) or weight.width % LANES:
            raise ValueError(f"layer {name} must take {width} numbers, and give a multiple of 16")
        for first in range(0, out.count, TILE):
            for number, rows in enumerate(inputs):
                parts[number].width = rows.width
                for i in range(TILE):
                    parts[number].rows[i] = rows.row(first + i)
            dense_tile(parts, len(inputs), weight.cells, bias.cells, weight.width, out.row(first))
        return out

    cdef out(self, Rows blocks):
        cdef Rows weight = self.weights["out.weight"], bias = self.weights["out.bias"]
        logits = np.empty(blocks.count)
        cdef double[::1] view = logits
        cdef Py_ssize_t i, k
        cdef double total
        for i in range(blocks.count):
            total, row = bias.cells[0], blocks.row(i)
            for k in range(min(blocks.width, weight.width)):
                total += row[k] * weight.cells[k]
            view[i] = total
        return logits


cdef inline Py_ssize_t _slot(const int64_t* keys, uint64_t count, int64_t key) noexcept:
    cdef uint64_t slot = (<uint64_t>key * 0x9E3779B97F4A7C15ULL) >> 40 & (count - 1)
    while (keys[slot] != key) & (keys[slot] != -1):
        slot = (slot + 1) & (count - 1)
    return slot
