/* A sweep's steps on the CPU, with one sweep in each lane of its vector instructions. The file that
 * includes this defines `real`. */
#pragma once

#include "base/simd.h"
#include "base/threads.h"
#include "kernels/cpu/chain_tasks.h"

enum { LANES = QDP_CPU_LANE_BYTES / sizeof(real) };

/* GCC vectorises such a loop only if it has not unrolled it first. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is declared here. */
#define FOR_LANES(l) _Pragma("GCC ivdep") _Pragma("GCC unroll 1") for (int l = 0; l < LANES; l++)

typedef struct {
    _Alignas(QDP_CPU_LANE_BYTES) real re[LANES], im[LANES];
} entry;

/* The tables of LANES neighbouring rows, or of one row that all lanes share. */
typedef struct {
    const real *numbers;
    bool shared;
} side;

QDP_INLINE void start_vector(entry *vector, int slots) {
    memset(vector, 0, sizeof *vector << slots);
    FOR_LANES(l) vector->re[l] = 1;
}

QDP_INLINE void load_matrix(side from, int32_t matrix, real sign, entry *restrict m) {
    const real *at = from.numbers + qdp_matrix_offset(matrix);
    if (from.shared)
        for (int k = 0; k < 4; k++, at += (ptrdiff_t)2 * QDP_CHAIN_GROUP)
            FOR_LANES(l) m[k].re[l] = at[0], m[k].im[l] = sign * at[QDP_CHAIN_GROUP];
    else
        for (int k = 0; k < 4; k++, at += (ptrdiff_t)2 * QDP_CHAIN_GROUP)
            FOR_LANES(l) m[k].re[l] = at[l], m[k].im[l] = sign * at[QDP_CHAIN_GROUP + l];
}

QDP_INLINE void load_step_matrix(const qdp_chain_step *step, int32_t index, side ket, side bra,
                                 entry *restrict m) {
    if (step->ket == QDP_NO_TABLE) load_matrix(bra, step->bra + index, -1, m);
    else load_matrix(ket, step->ket + index, 1, m);
    if (step->ket == QDP_NO_TABLE || step->bra == QDP_NO_TABLE) return;
    entry other[4];
    load_matrix(bra, step->bra + index, -1, other);
    for (int k = 0; k < 4; k++) FOR_LANES(l) {
            const real re = m[k].re[l], im = m[k].im[l];
            m[k].re[l] = re * other[k].re[l] - im * other[k].im[l];
            m[k].im[l] = re * other[k].im[l] + im * other[k].re[l];
        }
}

/* Applies a matrix to the pairs whose lower entry is a subset of `free`. */
QDP_INLINE void apply_matrix(const entry *restrict m, bool transposed, entry *restrict vector,
                             uint32_t free, int slot) {
    const entry *m01 = &m[transposed ? 2 : 1], *m10 = &m[transposed ? 1 : 2];
    uint32_t index = 0;
    do {
        entry *a = vector + index, *b = a + ((size_t)1 << slot);
        FOR_LANES(l) {
            const real ar = a->re[l], ai = a->im[l], br = b->re[l], bi = b->im[l];
            a->re[l] = m[0].re[l] * ar - m[0].im[l] * ai + m01->re[l] * br - m01->im[l] * bi;
            a->im[l] = m[0].re[l] * ai + m[0].im[l] * ar + m01->re[l] * bi + m01->im[l] * br;
            b->re[l] = m10->re[l] * ar - m10->im[l] * ai + m[3].re[l] * br - m[3].im[l] * bi;
            b->im[l] = m10->re[l] * ai + m10->im[l] * ar + m[3].re[l] * bi + m[3].im[l] * br;
        }
    } while ((index = qdp_next_subset(index, free)));
}

QDP_INLINE void take_step(const qdp_chain_step *step, bool transposed, side ket, side bra,
                          entry *vector) {
    uint32_t controls = 0;
    int32_t index = 0;
    do {
        entry m[4];
        load_step_matrix(step, index++, ket, bra, m);
        apply_matrix(m, transposed, vector + controls, step->live & ~step->controls, step->slot);
    } while ((controls = qdp_next_subset(controls, step->controls)));
}
