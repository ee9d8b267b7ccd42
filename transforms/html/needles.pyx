"""Which of a few hundred words an attribute holds, without making a Python string of it."""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, memset

cdef enum:
    MAX_TEXT = 1000


@cython.final
cdef class Needles:
    """Maps flags to the needles that raise them, which have three characters or more.

    Case and the `ignored` characters do not count, and a text has `border` at either end.
    """

    def __init__(self, dict needles not None, bytes ignored=b"-_", bytes border=b" "):
        self.border = border[0]
        for byte in range(256):
            folded = ord(" ") if bytes([byte]).isspace() else bytes([byte]).lower()[0]
            self.folded[byte] = 0 if byte in ignored else folded
        cdef bytes letters
        cdef Needle* needle
        cdef int number = 0  # which ends a chain
        for flag, texts in needles.items():
            for text in sorted(texts):
                letters, number = text.encode().lower().translate(None, ignored), number + 1
                if not 3 <= len(letters) <= MAX_LETTERS or number == MAX_NEEDLES:
                    raise ValueError(f"too short, too long or one too many: {text!r}")
                needle, slot = &self.needles[number], _slot(letters)
                needle.following, self.first[slot] = self.first[slot], number
                needle.flags, needle.length = flag, len(letters)
                memcpy(needle.text, <char*>letters, needle.length)
                memcpy(&needle.head, needle.text, 8)
                memset(&needle.mask, 0xFF, min(needle.length, 8))

    cdef int find(self, const char* text, Py_ssize_t length) noexcept:
        cdef unsigned char[MAX_TEXT + MAX_LETTERS + 2] plain
        cdef unsigned short[MAX_TEXT + 2] places
        cdef Py_ssize_t i, size = 1, count = 0
        cdef int number, found = 0
        cdef unsigned char byte
        cdef uint64_t head
        plain[0] = self.border
        for i in range(min(length, MAX_TEXT)):
            plain[size] = byte = self.folded[<unsigned char>text[i]]
            size += byte != 0
        plain[size] = self.border
        memset(plain + size + 1, 0, MAX_LETTERS)
        for i in range(size - 1):  # without a branch, which could not be predicted
            places[count] = i
            count += self.first[_slot(plain + i)] != 0
        for i in range(count):
            at = plain + places[i]
            memcpy(&head, at, 8)
            number = self.first[_slot(at)]
            while number:
                needle = &self.needles[number]
                if head & needle.mask == needle.head and not memcmp(at, needle.text, needle.length):
                    found |= needle.flags
                number = needle.following
        return found


cdef inline unsigned int _slot(const unsigned char* at) noexcept:
    return <unsigned int>(at[0] << 16 | at[1] << 8 | at[2]) * 0x9E3779B1U >> 20
