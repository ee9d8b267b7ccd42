# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The loops of `ftz`. Each sum has fastText's order."""

cimport cython
from libc.math cimport exp
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*) noexcept

cpdef enum:
    PART = 4
    CENTROIDS = 256

cdef enum:
    MAX_WIDTH = 256
    MAX_LABELS = 1024


@cython.final
cdef class Scorer:
    cdef dict words
    cdef const int32_t[::1] rows
    cdef uint32_t buckets
    cdef int shortest, longest
    cdef const uint8_t[:, ::1] codes
    cdef const float[:, :, ::1] centroids
    cdef const float[::1] norms
    cdef const float[:, ::1] output

    def __init__(self, words, rows, shortest, longest, codes, centroids, norms, output):
        if len(output) > MAX_WIDTH or output.shape[1] > MAX_LABELS or rows.max() >= len(codes):
            raise ValueError("the model is too wide, or its tables do not fit")
        self.words, self.rows, self.buckets = words, rows, len(rows) - len(words)
        self.shortest, self.longest = shortest, longest
        self.codes, self.centroids, self.norms, self.output = codes, centroids, norms, output

    def best(self, bytes line not None):
        memory = bytearray(sizeof(int32_t) * 2 * (self.longest + 1) * (len(line) + 1))
        cdef int32_t* rows = <int32_t*><char*>memory
        cdef Py_ssize_t i, count = 0, kept = 0
        cdef bytes word
        for word in line.split():
            rows[count] = self.words.get(word, -1)
            count += rows[count] >= 0
            count += self.add_ngrams(b"<" + word + b">", rows + count)
        rows[count] = self.words[b"</s>"]
        for i in range(count + 1):  # on its own, so that the reads from memory overlap
            rows[kept] = self.rows[rows[i]]
            prefetch(&self.codes[max(rows[kept], 0), 0])
            kept += rows[kept] >= 0
        return self.likeliest(rows, kept)

    cdef Py_ssize_t add_ngrams(self, bytes marked, int32_t* rows) noexcept:
        """Of characters in UTF-8, hashed by FNV-1a. A mark alone is none."""
        cdef const int8_t* word = <const int8_t*><const char*>marked
        cdef Py_ssize_t start, end, count = 0, size = len(marked)
        cdef uint32_t total
        cdef int length
        for start in range(size - 1):
            total, length = 2166136261U, 0
            for end in range(start, size if _starts_character(word[start]) else 0):
                total = (total ^ <uint32_t>word[end]) * 16777619U
                if _starts_character(word[end + 1]):
                    length += 1
                    if length >= self.shortest and end:
                        rows[count] = total % self.buckets
                        prefetch(&self.rows[rows[count]])
                        count += 1
                    if length == self.longest:
                        break
        return count

    cdef tuple likeliest(self, const int32_t* rows, Py_ssize_t count):
        cdef float[MAX_WIDTH] sums
        cdef float[MAX_LABELS] scores
        cdef Py_ssize_t i, part, k, best = 0, parts = len(self.centroids)
        cdef Py_ssize_t labels = self.output.shape[1]
        cdef float norm, total = 0, share = 1.0 / count
        for k in range(PART * parts):
            sums[k] = 0
        for i in range(count):
            codes = &self.codes[rows[i], 0]
            norm = self.norms[codes[parts]]
            for part in range(parts):
                centroid = &self.centroids[part, codes[part], 0]
                for k in range(PART):
                    sums[PART * part + k] += norm * centroid[k]
        for i in range(labels):
            scores[i] = 0
        for k in range(PART * parts):
            for i in range(labels):
                scores[i] += sums[k] * share * self.output[k, i]
        for i in range(labels):
            best = i if scores[i] >= scores[best] else best
        for i in range(labels):
            total += <float>exp(scores[i] - scores[best])
        return best, min(<float>(<float>(1 / total) + 1e-5), 1.0)


cdef inline bint _starts_character(int8_t byte) noexcept:
    return byte & 0xC0 != 0x80
