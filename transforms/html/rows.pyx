# cython: wraparound=False, initializedcheck=False
"""The matrices that the network passes between its layers, and means over their rows."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport sqrt
from libc.string cimport memcpy, memset


@cython.final
@cython.no_gc
cdef class Rows:
    """A matrix that is padded to whole tiles of rows, or a choice of another's rows."""

    def __dealloc__(self):
        PyMem_Free(self.cells)

    cdef Rows take(self, const int[::1] index):
        cdef Rows taken = self.shifted(0)
        taken.index, taken.count = &index[0], len(index)
        return taken

    cdef Rows shifted(self, Py_ssize_t by):
        cdef Rows taken = Rows.__new__(Rows)
        taken.source, taken.shift, taken.count, taken.width = self, by, self.count, self.width
        return taken

    cdef Rows cleared(self):
        memset(self.cells, 0, self.count * self.width * sizeof(float))
        return self


cdef Rows empty(Py_ssize_t count, Py_ssize_t width):
    cdef Rows matrix = Rows.__new__(Rows)
    matrix.count, matrix.width = count, width
    matrix.cells = <float*>PyMem_Malloc((count + TILE) * width * sizeof(float))
    if not matrix.cells:
        raise MemoryError
    return matrix


cdef Rows copied(const float[:, ::1] array):
    cdef Rows matrix = empty(array.shape[0], array.shape[1])
    memcpy(matrix.cells, &array[0, 0], matrix.count * matrix.width * sizeof(float))
    return matrix


@cython.final
cdef class Means:
    """Means over ranges and groups of blocks, in which a block weighs the root of its size."""

    def __init__(self, Rows values not None, const double[::1] size):
        cdef Py_ssize_t i, k
        self.values = values
        self.memory = bytearray((values.count + 1) * (LANES + 1) * sizeof(double))
        self.totals = <double*><char*>self.memory
        cdef double* before = self.totals
        cdef double weight
        for i in range(values.count):
            weight, row, after = sqrt(size[i]), values.row(i), before + LANES + 1
            for k in range(LANES):
                after[k] = before[k] + weight * row[k]
            after[LANES], before = before[LANES] + weight, after

    cdef Rows within(self, const int[::1] starts, const int[::1] ends):
        cdef Rows means = empty(len(starts), LANES)
        cdef Py_ssize_t i
        for i in range(means.count):
            self.write(means.row(i), starts[i], ends[i])
        return means

    cdef Rows around(self, Py_ssize_t start, Py_ssize_t end):
        """For each block, over a range that is counted from it."""
        cdef Rows means = empty(self.values.count, LANES)
        cdef Py_ssize_t i
        for i in range(means.count):
            self.write(means.row(i), i + start, i + end)
        return means

    cdef void write(self, float* mean, Py_ssize_t start, Py_ssize_t end) noexcept:
        cdef double* low = self.totals + min(max(start, 0), self.values.count) * (LANES + 1)
        cdef double* high = self.totals + min(max(end, 0), self.values.count) * (LANES + 1)
        cdef double share = 1 / (high[LANES] - low[LANES] + 1)
        cdef Py_ssize_t k
        for k in range(LANES):
            mean[k] = (high[k] - low[k]) * share

    cdef Rows among(self, const int[::1] groups, const double[::1] size):
        cdef Py_ssize_t i, k, count = 0
        for i in range(len(groups)):
            count = max(count, groups[i] + 1)
        cdef Rows means = empty(count, LANES).cleared(), weights = empty(count, 1).cleared()
        cdef float weight
        for i in range(len(groups)):
            weight, row, mean = sqrt(size[i]), self.values.row(i), means.row(groups[i])
            weights.row(groups[i])[0] += weight
            for k in range(LANES):
                mean[k] += weight * row[k]
        for i in range(count):
            weight, mean = weights.cells[i] + 1, means.row(i)
            for k in range(LANES):
                mean[k] /= weight
        return means.take(groups)
