"""Which of a few hundred words an attribute holds, without making a Python string of it."""

cimport cython
from libc.string cimport memcmp, memcpy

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
        self.needles = [b""]  # 0 ends a chain
        cdef bytes needle
        for flag, texts in needles.items():
            for text in sorted(texts):
                needle = text.encode().lower().translate(None, ignored)
                if len(needle) < 3 or len(self.needles) == 512:
                    raise ValueError(f"too short, or one too many: {text!r}")
                number, slot = len(self.needles), _slot(needle)
                self.following[number], self.first[slot] = self.first[slot], number
                self.flags[number] = flag
                self.needles.append(needle)

    cdef int find(self, const char* text, Py_ssize_t length) noexcept:
        """A page uses most of its classes many times, so answers are remembered."""
        if not 0 < length <= MAX_REMEMBERED:
            return self.search(text, length)
        cdef int slot = 37 * length + 11 * text[0] + 5 * text[length // 2] + text[length - 1]
        cdef Answer* answer = &self.recent[slot & 255]
        if answer.length != length or memcmp(answer.text, text, length):
            answer.length, answer.flags = length, self.search(text, length)
            memcpy(answer.text, text, length)
        return answer.flags

    cdef int search(self, const char* text, Py_ssize_t length) noexcept:
        cdef unsigned char[MAX_TEXT + 2] plain
        cdef Py_ssize_t i, last, size = 1
        cdef int number, found = 0
        cdef bytes needle
        plain[0] = self.border
        for i in range(min(length, MAX_TEXT)):
            plain[size] = self.folded[<unsigned char>text[i]]
            size += plain[size] != 0
        plain[size] = self.border
        for i in range(size - 1):
            number = self.first[_slot(plain + i)]
            while number:
                needle = <bytes>self.needles[number]
                last = len(needle) - 1
                if i + last <= size and plain[i + last] == (<unsigned char*>needle)[last]:
                    if not memcmp(plain + i, <char*>needle, last):
                        found |= self.flags[number]
                number = self.following[number]
        return found


cdef inline unsigned int _slot(const unsigned char* at) noexcept:
    return <unsigned int>(at[0] << 16 | at[1] << 8 | at[2]) * 0x9E3779B1U >> 20
