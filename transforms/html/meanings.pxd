from libc.stdint cimport uint64_t

from transforms.html.scan cimport At

cdef enum:
    SLOTS = 4096

cdef enum:  # what a name means as a tag
    BOX = 1 << 0
    FORMATTING = 1 << 1
    MOSTLY_UNREAD = 1 << 2
    RAW_TEXT = 1 << 3
    SCRIPT = 1 << 4
    STYLE = 1 << 5
    DRAWING = 1 << 6
    FOREIGN = 1 << 7
    INERT = 1 << 8
    PLAIN_TEXT = 1 << 9
    SHAPE = 1 << 10
    LINK = 1 << 11
    PARAGRAPH = 1 << 12
    DIV = 1 << 13
    LIST = 1 << 14
    CONTENT = 1 << 15  # which no menu holds
    MENU = 1 << 16
    MAY_BE_A_MENU = 1 << 17
    FRAME = 1 << 18

cdef enum:  # and as an attribute
    READ = 1 << 19
    PRESENT = 1 << 20  # its value is not read
    STYLING = 1 << 21
    KIND = 1 << 22
    ADDRESS = 1 << 23
    CLASS = 1 << 24
    ROLE = 1 << 25

cdef struct Name:
    uint64_t hash
    int meaning

cdef Name* NAMES


cdef inline uint64_t hash_of(At at, At end) noexcept:
    cdef uint64_t total = 0
    while at < end:
        total, at = 33 * total + (at[0] | 0x20), at + 1
    return total * 0x9E3779B97F4A7C15ULL


cdef inline unsigned int slot_of(uint64_t hash) noexcept:
    return (hash >> 52) % SLOTS


cdef inline Name* look_up(uint64_t hash) noexcept:
    cdef unsigned int slot = slot_of(hash)
    while NAMES[slot].meaning and NAMES[slot].hash != hash:
        slot = (slot + 1) % SLOTS
    return &NAMES[slot]
