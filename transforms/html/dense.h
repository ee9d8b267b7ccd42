/* A layer of the network. It is compiled for each width of register, and gives the same bits with
   all of them: no sum is reordered. */

#pragma once

#include <stddef.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define FOR_EACH_WIDTH __attribute__((target_clones("avx512f", "avx2", "default"), unused))
#else
#define FOR_EACH_WIDTH __attribute__((unused))
#endif

enum { TILE = 8, LANES = 16 };

/* Some of a layer's inputs, for TILE rows. */
typedef struct {
    const float *rows[TILE];
    ptrdiff_t width;
} Part;

/* out = relu(parts @ weight + bias). LANES divides `outputs`. */
FOR_EACH_WIDTH static void dense_tile(const Part *parts, ptrdiff_t count, const float *weight,
                                      const float *bias, ptrdiff_t outputs, float *out) {
    typedef float Lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
    typedef float Half __attribute__((vector_size(sizeof(Lanes) / 2), aligned(4), may_alias));
#define COLUMNS(Vector)                                                                  \
    for (ptrdiff_t column = 0; column < outputs; column += sizeof(Vector) / sizeof(float)) { \
        Vector sums[TILE];                                                               \
        const float *weights = weight + column;                                          \
        for (int row = 0; row < TILE; row++)                                             \
            sums[row] = *(const Vector *)(bias + column);                                \
        for (const Part *part = parts; part < parts + count; part++)                     \
            for (ptrdiff_t input = 0; input < part->width; input++, weights += outputs)  \
                for (int row = 0; row < TILE; row++)                                     \
                    sums[row] += part->rows[row][input] * *(const Vector *)weights;      \
        for (int row = 0; row < TILE; row++)                                             \
            *(Vector *)(out + row * outputs + column) = sums[row];                       \
    }
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        COLUMNS(Lanes)
    else
#endif
        COLUMNS(Half)
    for (ptrdiff_t cell = 0; cell < TILE * outputs; cell++)
        out[cell] = out[cell] > 0 ? out[cell] : 0;
}
