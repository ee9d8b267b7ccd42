/* The two loops that need wide registers. Each is compiled with and without AVX2, and gives the
   same bits either way: no sum is reordered. */

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE_IF_POSSIBLE __attribute__((target_clones("avx2", "default"), unused))
#else
#define WIDE_IF_POSSIBLE __attribute__((unused))
#endif

enum { TILE = 8 };
typedef float Lanes __attribute__((vector_size(TILE * sizeof(float)), aligned(4), may_alias));

/* out = relu(rows @ weight + bias), for TILE rows. TILE divides `outputs`. */
WIDE_IF_POSSIBLE static void dense_tile(const float *rows, const float *weight, const float *bias,
                                        ptrdiff_t inputs, ptrdiff_t outputs, float *out) {
    for (ptrdiff_t column = 0; column < outputs; column += TILE) {
        Lanes sums[TILE];
        for (int row = 0; row < TILE; row++)
            sums[row] = *(const Lanes *)(bias + column);
        for (ptrdiff_t input = 0; input < inputs; input++) {
            Lanes weights = *(const Lanes *)(weight + input * outputs + column);
            for (int row = 0; row < TILE; row++)
                sums[row] += rows[row * inputs + input] * weights;
        }
        for (int row = 0; row < TILE; row++)
            *(Lanes *)(out + row * outputs + column) = sums[row];
    }
    for (ptrdiff_t cell = 0; cell < TILE * outputs; cell++)
        out[cell] = out[cell] > 0 ? out[cell] : 0;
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
