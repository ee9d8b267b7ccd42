cimport cython

cdef extern from "dense.h":
    enum: TILE, LANES


@cython.final
@cython.no_gc
cdef class Rows:
    cdef float* cells
    cdef Py_ssize_t count, width, shift
    cdef Rows source
    cdef const int* index

    cdef inline float* row(self, Py_ssize_t number) noexcept:
        """Past either end, it is the row at that end."""
        cdef Rows source = self
        if self.source is not None:
            number = self.index[min(number, self.count - 1)] if self.index else number + self.shift
            source = self.source
        return source.cells + min(max(number, 0), source.count - 1) * self.width

    cdef Rows take(self, const int[::1] index)
    cdef Rows shifted(self, Py_ssize_t by)
    cdef Rows cleared(self)


cdef Rows empty(Py_ssize_t count, Py_ssize_t width)
cdef Rows copied(const float[:, ::1] array)


@cython.final
cdef class Means:
    cdef bytearray memory
    cdef double* totals  # a row for each block and one more; its last column is the weight
    cdef Rows values

    cdef Rows within(self, const int[::1] starts, const int[::1] ends)
    cdef Rows around(self, Py_ssize_t start, Py_ssize_t end)
    cdef void write(self, float* mean, Py_ssize_t start, Py_ssize_t end) noexcept
    cdef Rows among(self, const int[::1] groups, const double[::1] size)
