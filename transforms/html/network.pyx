"""The network that scores blocks. A test holds it to the torch model that trains its weights.

Every sum has a fixed order, which BLAS does not promise, so all processors give the same scores.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport pow, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef extern from "simd.h":
    enum: TILE
    void dense_tile(const float*, const float*, const float*, Py_ssize_t, Py_ssize_t, float*)

cpdef enum:
    ROUNDS = 2
    NEARBY = 6  # blocks before and after a block that it hears from


@cython.final
@cython.no_gc
cdef class _Matrix:
    """Its memory is padded to whole tiles of rows."""

    cdef float* cells
    cdef Py_ssize_t rows, width

    def __cinit__(self, Py_ssize_t rows, Py_ssize_t width):
        self.rows, self.width = rows, width
        self.cells = <float*>PyMem_Calloc((rows + TILE) * width, sizeof(float))
        if not self.cells:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.cells)

    cdef inline float* row(self, Py_ssize_t number) except NULL:
        if not 0 <= number < self.rows:
            raise IndexError(number)
        return self.cells + number * self.width

    cdef _Matrix take(self, const int[::1] index):
        cdef _Matrix taken = _Matrix(len(index), self.width)
        cdef Py_ssize_t i
        for i in range(taken.rows):
            memcpy(taken.row(i), self.row(index[i]), self.width * sizeof(float))
        return taken

    cdef _Matrix shifted(self, Py_ssize_t by):
        """Each row's neighbour. At either end, a row is its own."""
        cdef _Matrix taken = _Matrix(self.rows, self.width)
        cdef Py_ssize_t i, neighbour
        for i in range(self.rows):
            neighbour = min(max(i + by, 0), self.rows - 1)
            memcpy(taken.row(i), self.row(neighbour), self.width * sizeof(float))
        return taken


cdef _Matrix _matrix(const float[:, ::1] array):
    cdef _Matrix matrix = _Matrix(array.shape[0], array.shape[1])
    memcpy(matrix.cells, &array[0, 0], matrix.rows * matrix.width * sizeof(float))
    return matrix


cdef inline void _add(float* total, const float* row, Py_ssize_t width) noexcept:
    cdef Py_ssize_t k
    for k in range(width):
        total[k] += row[k]


@cython.final
cdef class _Means:
    """Means over ranges of blocks, in which a block weighs the root of its size."""

    cdef bytearray memory
    cdef double* totals  # a row for each block and one more; its last column is the weight
    cdef Py_ssize_t rows, width

    def __init__(self, _Matrix values, const double[::1] size):
        cdef Py_ssize_t i, k, width = values.width
        self.rows, self.width = values.rows, width
        self.memory = bytearray((self.rows + 1) * (width + 1) * sizeof(double))
        self.totals = <double*><char*>self.memory
        cdef double* before = self.totals
        cdef double weight
        for i in range(self.rows):
            weight, row, after = sqrt(size[i]), values.row(i), before + width + 1
            for k in range(width):
                after[k] = before[k] + weight * row[k]
            after[width], before = before[width] + weight, after

    cdef _Matrix within(self, const int[::1] starts, const int[::1] ends):
        cdef _Matrix means = _Matrix(len(starts), self.width)
        cdef Py_ssize_t i
        for i in range(means.rows):
            self.write(means.row(i), starts[i], ends[i])
        return means

    cdef _Matrix around(self, Py_ssize_t start, Py_ssize_t end):
        """For each block, over a range that is counted from it."""
        cdef _Matrix means = _Matrix(self.rows, self.width)
        cdef Py_ssize_t i
        for i in range(self.rows):
            self.write(means.row(i), i + start, i + end)
        return means

    cdef void write(self, float* mean, Py_ssize_t start, Py_ssize_t end) noexcept:
        cdef double* low = self.totals + min(max(start, 0), self.rows) * (self.width + 1)
        cdef double* high = self.totals + min(max(end, 0), self.rows) * (self.width + 1)
        cdef double share = 1 / (high[self.width] - low[self.width] + 1)
        cdef Py_ssize_t k
        for k in range(self.width):
            mean[k] = (high[k] - low[k]) * share


cdef _Matrix _group_means(_Matrix values, const int[::1] groups, const double[::1] size):
    """Weighted as in `_Means`."""
    cdef _Matrix means = _Matrix(values.rows, values.width), weights = _Matrix(values.rows, 1)
    cdef Py_ssize_t i, k
    cdef float weight
    for i in range(values.rows):
        weight, row, mean = sqrt(size[i]), values.row(i), means.row(groups[i])
        weights.row(groups[i])[0] += weight
        for k in range(values.width):
            mean[k] += weight * row[k]
    for i in range(values.rows):
        weight, mean = weights.cells[i] + 1, means.row(i)
        for k in range(values.width):
            mean[k] /= weight
    return means


@cython.final
cdef class Network:
    cdef dict weights
    cdef int64_t[::1] keys  # a hash table of the vocabulary, in which -1 is a free slot
    cdef int[::1] numbers

    def __init__(self, arrays):
        self.weights = {
            name: _matrix(np.atleast_2d(array))
            for name, array in arrays.items()
            if name != "vocabulary"
        }
        vocabulary = arrays["vocabulary"].tolist()
        self.keys = np.full(4 << len(vocabulary).bit_length(), -1, np.int64)
        self.numbers = np.zeros(len(self.keys), np.intc)
        for number, key in enumerate(vocabulary):
            slot = self.slot(key)
            self.keys[slot], self.numbers[slot] = key, number

    def logits(self, seen):
        cdef const int[::1] box = seen.box, parent = seen.parent, start = seen.start, end = seen.end
        cdef _Matrix bags = self.embed(seen.words), boxes, blocks, told, inside, page, change
        cdef const int[::1] roots = np.zeros(len(box), np.intc)
        cdef _Means means
        boxes = self.layer("box", [_matrix(seen.boxes), bags.take(seen.box_label)])
        own = [_matrix(seen.blocks), bags.take(seen.block_label), bags.take(seen.opening)]
        blocks = self.layer("block", [*own, self.inherit(boxes, parent).take(box)])
        for step in range(ROUNDS):
            told = self.layer(f"tell{step}", [blocks])
            means = _Means(told, seen.size)
            inside = means.within(start, end)
            boxes = self.layer(f"box{step}", [boxes, inside, inside.take(parent), told.take(start)])
            page = self.layer(f"page{step}", [boxes.take(roots[:1])])
            heard = [
                told.shifted(-1),
                told.shifted(1),
                means.around(-NEARBY, 0),
                means.around(1, NEARBY + 1),
                page.take(roots),
                _group_means(told, seen.peers, seen.size).take(seen.peers),
                told.take(seen.heading),
                self.inherit(boxes, parent).take(box),
            ]
            change = self.layer(f"block{step}", [blocks, *heard])
            _add(blocks.cells, change.cells, min(blocks.width, change.width) * blocks.rows)
        return self.out(blocks)

    cdef Py_ssize_t slot(self, int64_t key) except -1:
        cdef uint64_t mask = len(self.keys) - 1
        cdef uint64_t slot = (<uint64_t>key * 0x9E3779B97F4A7C15ULL) >> 40 & mask
        while self.keys[slot] != key and self.keys[slot] != -1:
            slot = (slot + 1) & mask
        return slot

    cdef _Matrix embed(self, const int64_t[::1] words):
        """For each bag, the sum of its known words, scaled down by their number."""
        cdef _Matrix embedding = self.weights["embedding"], bags
        cdef Py_ssize_t i, k, slot, count = 0, bag = 0, known = 0
        cdef float scale
        for i in range(len(words)):
            count += words[i] == 0
        bags = _Matrix(count, embedding.width)
        for i in range(len(words)):
            slot, row = self.slot(words[i]), bags.row(bag)
            if self.keys[slot] != -1:
                _add(row, embedding.row(self.numbers[slot]), bags.width)
                known += 1
            if i + 1 == len(words) or words[i + 1] == 0:
                scale = pow(known, -0.4)
                for k in range(bags.width):
                    row[k] *= scale
                bag, known = bag + 1, 0
        return bags

    cdef _Matrix inherit(self, _Matrix boxes, const int[::1] parent):
        """For each box, a sum over the 16 boxes from it upwards. Some columns fade faster."""
        cdef _Matrix sums = _Matrix(boxes.rows, boxes.width), fading = self.weights["fading"]
        cdef Py_ssize_t b, k, depth, width = min(boxes.width, fading.width)
        cdef int[16] chain
        for b in range(1, boxes.rows):  # the page itself hands nothing down
            chain[0], depth, total = b, 1, sums.row(b)
            while depth < 16 and parent[chain[depth - 1]]:
                chain[depth], depth = parent[chain[depth - 1]], depth + 1
            for depth in range(depth - 1, -1, -1):
                row = boxes.row(chain[depth])
                for k in range(width):
                    total[k] = total[k] * fading.cells[k] + row[k]
        return sums

    cdef _Matrix layer(self, str name, list inputs):
        cdef _Matrix weight = self.weights[f"{name}.weight"], bias = self.weights[f"{name}.bias"]
        cdef _Matrix part, tile = _Matrix(TILE, weight.rows)
        cdef _Matrix out = _Matrix((<_Matrix>inputs[0]).rows, weight.width)
        cdef Py_ssize_t first, i, column, width = sum([part.width for part in inputs])
        if (width, bias.width) != (weight.rows, weight.width) or weight.width % TILE:
            raise ValueError(f"layer {name} must take {width} numbers, and give a multiple of 8")
        for first in range(0, out.rows, TILE):
            column = 0
            for part in inputs:
                for i in range(min(TILE, out.rows - first)):
                    memcpy(tile.row(i) + column, part.row(first + i), part.width * sizeof(float))
                column += part.width
            dense_tile(tile.cells, weight.cells, bias.cells, width, weight.width, out.row(first))
        return out

    cdef out(self, _Matrix blocks):
        cdef _Matrix weight = self.weights["out.weight"], bias = self.weights["out.bias"]
        logits = np.empty(blocks.rows)
        cdef double[::1] view = logits
        cdef Py_ssize_t i, k
        cdef double total
        for i in range(blocks.rows):
            total, row = bias.cells[0], blocks.row(i)
            for k in range(min(blocks.width, weight.width)):
                total += row[k] * weight.cells[k]
            view[i] = total
        return logits
