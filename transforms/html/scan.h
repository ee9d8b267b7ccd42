/* Searches over short stretches of bytes, where calling the C library costs more than looking. */

#include <stdint.h>
#include <string.h>

typedef unsigned char Bytes16 __attribute__((vector_size(16), aligned(1), may_alias));
typedef signed char Marks16 __attribute__((vector_size(16)));

/* The place of the first mark, or 16. */
static inline int first_mark(Marks16 marks) {
#ifdef __SSE2__
    typedef char Plain __attribute__((vector_size(16)));
    return __builtin_ctz(__builtin_ia32_pmovmskb128((Plain)marks) | 1 << 16);
#else
    uint64_t halves[2];
    memcpy(halves, &marks, 16);
    int place = halves[0] ? 0 : halves[1] ? 8 : 16;
    while (place < 16 && !marks[place])
        place++;
    return place;
#endif
}

/* The first `one` or `other`, or else `end`. */
static inline const unsigned char *find_either(const unsigned char *at, const unsigned char *end,
                                               unsigned char one, unsigned char other) {
    for (; end - at >= 16; at += 16) {
        Bytes16 bytes = *(const Bytes16 *)at;
        int place = first_mark((Marks16)((bytes == one) | (bytes == other)));
        if (place < 16)
            return at + place;
    }
    while (at < end && *at != one && *at != other)
        at++;
    return at;
}

/* The first place that may spell one of `count` words of up to four `letters`, in any
   case; or else `end`. */
static inline const unsigned char *find_words(const unsigned char *at, const unsigned char *end,
                                              const char *words, int count, int letters) {
    for (; end - at >= 19; at += 16) {
        Marks16 marks = {0};
        const char *letter = words;
        for (int word = 0; word < count; word++) {
            Marks16 all = ~(Marks16){0};
            for (int i = 0; i < letters; i++)
                all &= (*(const Bytes16 *)(at + i) | 0x20) == (uint8_t)(*letter++ | 0x20);
            marks |= all;
        }
        int place = first_mark(marks);
        if (place < 16)
            return at + place;
    }
    return at < end ? at : end;
}
