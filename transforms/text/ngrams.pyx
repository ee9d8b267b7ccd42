"""The loops over a document's n-grams: which repeat, and which hash lowest."""

cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

import secrets

import numpy as np

cdef extern from "simd.h":
    uint32_t least_affine(const uint32_t*, Py_ssize_t, uint32_t, uint32_t)

cdef uint64_t STEP = 0xD6E8FEB86659FD93ULL
# No result depends on it, and no page can be written to crowd one place of the table.
cdef uint64_t SCATTER = secrets.randbits(64) | 1

cdef struct Occurrence:
    uint64_t hash
    int start
    int first  # the earliest occurrence of its n-gram, by its number in the list
    int count  # in that earliest one: how many there are
    int chars, covered_to  # in that one too, while characters are counted


@cython.final
cdef class Repeats:
    cdef const uint64_t[::1] hashes
    cdef bytearray memory
    cdef Occurrence* found  # the n-grams that may repeat, in order
    cdef int* table
    cdef int* ends  # characters in the words before each
    cdef int words, n, size

    def __init__(self, const uint64_t[::1] hashes not None, const Py_ssize_t[::1] lengths not None):
        cdef Py_ssize_t i, size, words = len(hashes)
        self.hashes, self.words = hashes, words
        size = words * sizeof(Occurrence) + (9 * words + 5) * sizeof(int)
        self.memory = PyByteArray_FromStringAndSize(NULL, size)
        self.found = <Occurrence*><char*>self.memory
        self.ends = <int*>(self.found + words)
        self.table, self.ends[0] = self.ends + words + 1, 0
        for i in range(words):
            self.ends[i + 1] = self.ends[i] + lengths[i]

    def starts(self, int n, int count):
        cdef int i
        self.find(n)
        often = [
            self.found[i].start
            for i in range(self.size)
            if self.found[self.found[i].first].count >= count
        ]
        return np.array(often, np.intp)

    def with_firsts(self, int n):
        cdef int i
        self.find(n)
        places = np.empty((2, self.size), np.intp)
        cdef Py_ssize_t[:, ::1] view = places
        for i in range(self.size):
            view[0, i], view[1, i] = self.found[i].start, self.found[self.found[i].first].start
        return places

    def top_chars(self, int n):
        cdef int i, most = 2, chars = 0
        cdef Occurrence* first
        self.find(n)
        for i in range(self.size):
            most = max(most, self.found[i].count)
            self.found[i].chars = self.found[i].covered_to = 0
        for i in range(self.size):
            first = &self.found[self.found[i].first]
            if first.count == most:
                first.chars += self.cover(self.found[i].start, &first.covered_to)
                chars = max(chars, first.chars)
        return chars

    def duplicate_chars(self, int n):
        cdef int i, chars = 0, covered_to = 0
        self.find(n)
        for i in range(self.size):
            if self.found[i].first != i:
                chars += self.cover(self.found[i].start, &covered_to)
        return chars

    cdef int cover(self, int start, int* covered_to) noexcept:
        """The characters that the n-gram at `start` adds to those of earlier ones."""
        start, covered_to[0] = max(start, covered_to[0]), start + self.n
        return self.ends[covered_to[0]] - self.ends[start]

    @cython.boundscheck(False)
    @cython.wraparound(False)
    cdef find(self, int n):
        cdef int i, k, start, kept = 0
        cdef uint64_t hash
        if n < 1:
            raise ValueError("an n-gram has at least one word")
        if not 0 < self.n <= n:
            self.n, self.size = 0, self.words
            for i in range(self.size):
                self.found[i].hash, self.found[i].start, self.found[i].count = 0, i, 2
        for i in range(self.size):
            hash, start = self.found[i].hash, self.found[i].start
            if self.found[i].count != 1 and n <= self.words - start:
                for k in range(start + self.n, start + n):
                    hash = (hash + self.hashes[k]) * STEP
                self.found[kept].hash, self.found[kept].start = hash, start
                kept += 1
        self.n, self.size = n, kept
        self.group()

    cdef void group(self) noexcept:
        cdef int i, bits = 2
        cdef uint64_t slot
        while <Py_ssize_t>1 << bits < 4 * <Py_ssize_t>self.size:
            bits += 1
        memset(self.table, 0xFF, sizeof(int) << bits)
        for i in range(self.size):
            slot = self.found[i].hash * SCATTER >> (64 - bits)
            while self.table[slot] >= 0 and self.found[self.table[slot]].hash != self.found[i].hash:
                slot = (slot + 1) & ((<uint64_t>1 << bits) - 1)
            if self.table[slot] < 0:
                self.table[slot] = i
            self.found[i].first, self.found[i].count = self.table[slot], 0
            self.found[self.table[slot]].count += 1


@cython.boundscheck(False)
@cython.wraparound(False)
def ngram_hashes(const uint64_t[::1] hashes not None, Py_ssize_t n):
    cdef Py_ssize_t i, k, count = max(len(hashes) - n + 1, 0)
    if n < 1:
        raise ValueError("an n-gram has at least one word")
    result = np.empty(count, np.uint64)
    cdef uint64_t[::1] joined = result
    cdef uint64_t hash
    for i in range(count):
        hash = 0
        for k in range(i, i + n):
            hash = hash * STEP + hashes[k]
        joined[i] = hash
    return result


@cython.boundscheck(False)
@cython.wraparound(False)
def least_hashes(hashes, const uint32_t[:, ::1] permutations not None):
    cdef uint32_t[::1] mixed = np.array(hashes, np.uint32)
    minima = np.empty(permutations.shape[1], np.uint32)
    cdef uint32_t[::1] least = minima
    cdef uint32_t x
    cdef Py_ssize_t i
    for i in range(len(mixed)):  # MurmurHash3's finaliser
        x = (mixed[i] ^ (mixed[i] >> 16)) * 0x85EBCA6BU
        x = (x ^ (x >> 13)) * 0xC2B2AE35U
        mixed[i] = x ^ (x >> 16)
    for i in range(len(least)):
        least[i] = least_affine(&mixed[0], len(mixed), permutations[0, i], permutations[1, i])
    return minima
