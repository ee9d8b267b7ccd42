/* Loops that need wide registers, compiled with and without AVX2. */

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE_IF_POSSIBLE __attribute__((target_clones("avx2", "default"), unused))
#else
#define WIDE_IF_POSSIBLE __attribute__((unused))
#endif

enum { BLOCK = 128, LOWER = 0x20 };

/* The start of the first block in which a word may begin, in any case, or of the last block. */
WIDE_IF_POSSIBLE static ptrdiff_t skip_blocks(const uint8_t *text, ptrdiff_t start, ptrdiff_t last,
                                              const uint8_t *word, ptrdiff_t size) {
    uint8_t a = word[0] | LOWER, b = word[1] | LOWER;
    uint8_t y = word[size - 2] | LOWER, z = word[size - 1] | LOWER;
    for (; start + BLOCK <= last; start += BLOCK) {
        const uint8_t *head = text + start, *tail = head + size - 2;
        uint8_t least = 1;
#pragma GCC unroll 1
        for (int n = 0; n < BLOCK; n++) {
            uint8_t off = ((head[n] ^ a) | (head[n + 1] ^ b) | (tail[n] ^ y) | (tail[n + 1] ^ z));
            off &= ~LOWER;
            least = off < least ? off : least;
        }
        if (!least)
            break;
    }
    return start;
}

/* The least of factor * value + term, modulo 2**32. */
WIDE_IF_POSSIBLE static uint32_t least_affine(const uint32_t *values, ptrdiff_t count,
                                              uint32_t factor, uint32_t term) {
    uint32_t least = UINT32_MAX;
    for (ptrdiff_t i = 0; i < count; i++) {
        uint32_t value = factor * values[i] + term;
        least = value < least ? value : least;
    }
    return least;
}
