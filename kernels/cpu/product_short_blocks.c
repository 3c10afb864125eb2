/* The kernel of product_short.h. A block's groups go through each step together, so that their
 * chains of dependent instructions overlap. Its stores drain while the next one takes its sines. */
#ifdef __x86_64__
#include "kernels/cpu/product_short.h"

#include "kernels/cpu/product_gates.h"

enum { PREFETCH_BYTES = 4096 };

#define UNROLLED _Pragma("GCC unroll 8")

typedef struct {
    const char *features;
    size_t part_bytes;
    __mmask16 present; /* a bit for each feature of a part */
    bool wide;
    int64_t first_row;
} block_input;

LANE_INLINE wides load_angles(const step_features *step, block_input in, int part) {
    const char *from = in.features + (size_t)part * in.part_bytes;
    if (in.wide) {
        const __m512d low = _mm512_maskz_loadu_pd((__mmask8)in.present, from);
        const __m512d high = _mm512_maskz_loadu_pd(in.present >> WIDES, from + sizeof low);
        return _mm512_permutex2var_pd(low, step->in_doubles, high) * step->weights;
    }
    const __m512 all = _mm512_maskz_loadu_ps(in.present, from);
    const __m512 chosen = _mm512_permutexvar_ps((__m512i)step->in_floats, all);
    return _mm512_cvtps_pd(_mm512_castps512_ps256(chosen)) * step->weights;
}

/* Quarter turns, where some angles are large or not finite. Reports the rows of the latter. */
QDP_TARGET_AVX512 __attribute__((noinline, cold)) static void
form_odd_quarters(const short_job *job, int step, block_input in, wides quarters[BLOCK_PARTS]) {
    const qdp_encode_args *args = job->args;
    for (int p = 0; p < BLOCK_PARTS; p++) {
        const wides angles = load_angles(&job->features[step], in, p);
        quarters[p] = angles * (4 * QDP_TURNS_HIGH);
        for (int i = 0; i < WIDES; i++) {
            const int64_t row = in.first_row + (p * WIDES + i) * part_rows(args->qubits) / WIDES;
            if (row >= args->in.rows) continue;
            if (!qdp_is_finite(angles[i])) {
                const qdp_row_fault fault = qdp_features_fault(&args->in, row, false, 0, 1);
                qdp_report_row(&args->report, row, qdp_first_fault(fault, QDP_ROW_BAD_ANGLE));
            } else if (fabs(quarters[p][i]) > MOST_PLAIN_QUARTERS) {
                quarters[p][i] = 4 * qdp_turns(angles[i]);
            }
        }
    }
}

/* A step's cosines and sines. False if some of them may be NaN. */
LANE_INLINE bool make_units(const short_job *job, int step, block_input in,
                            complex_lanes units[GROUPS]) {
    wides quarters[BLOCK_PARTS], squares = {0};
    UNROLLED for (int p = 0; p < BLOCK_PARTS; p++) {
        quarters[p] = load_angles(&job->features[step], in, p) * (4 * QDP_TURNS_HIGH);
        squares += quarters[p] * quarters[p];
    }
    const wides most = MOST_PLAIN_QUARTERS * MOST_PLAIN_QUARTERS - (wides){0};
    const bool plain = !_mm512_cmp_pd_mask(squares, most, _CMP_NLT_UQ);
    if (__builtin_expect(!plain, 0)) {
        wides odd[BLOCK_PARTS]; /* in memory, which `quarters` must not be */
        form_odd_quarters(job, step, in, odd);
        UNROLLED for (int p = 0; p < BLOCK_PARTS; p++) quarters[p] = odd[p];
    }
    UNROLLED for (size_t g = 0; g < GROUPS; g++) units[g] = exponential(&quarters[g * PARTS]);
    return plain;
}

LANE_INLINE void rotate_all(factor_lanes v[GROUPS], int kind, const complex_lanes units[GROUPS]) {
    UNROLLED for (int g = 0; g < GROUPS; g++) v[g] = rotate(v[g], kind, units[g]);
}

/* A bad factor is NaN throughout. */
LANE_INLINE void make_factors(const short_job *job, block_input in, factor_lanes v[GROUPS]) {
    const factor_lanes start = {{entry(&job->factor->start, 0), entry(&job->factor->start, 1)}};
    UNROLLED for (int g = 0; g < GROUPS; g++) v[g] = start;
    complex_lanes units[GROUPS] = {0};
    bool plain = true;
    for (int s = 0; s < job->factor->step_count; s++) {
        const qdp_product_step *step = &job->steps[s];
        if (step->head.source != QDP_FROM_PREVIOUS) plain &= make_units(job, s, in, units);
        switch (step->head.kind) {
        case QDP_GATE_RX: rotate_all(v, QDP_GATE_RX, units); break;
        case QDP_GATE_RY: rotate_all(v, QDP_GATE_RY, units); break;
        case QDP_GATE_RZ: rotate_all(v, QDP_GATE_RZ, units); break;
        default: rotate_all(v, QDP_GATE_P, units);
        }
        if (step->head.ending == QDP_THEN_NOTHING) continue;
        UNROLLED for (int g = 0; g < GROUPS; g++) v[g] = end_step(v[g], step);
    }
    if (__builtin_expect(plain, 1)) return;
    UNROLLED for (int g = 0; g < GROUPS; g++) { /* P leaves the first entry as it is */
        const lanes mark = v[g].of[1].re;
        const __mmask16 bad = _mm512_cmp_ps_mask(mark, mark, _CMP_UNORD_Q);
        v[g].of[0].re = _mm512_mask_mov_ps(v[g].of[0].re, bad, mark);
        v[g].of[0].im = _mm512_mask_mov_ps(v[g].of[0].im, bad, mark);
    }
}

/* Lane i of the result is lane index(i, x) of `a`, or of `a` and `b` laid end to end. */
#define PICK(a, index, x) _mm512_permutexvar_ps((__m512i)(words){EACH_LANE(index, x)}, a)
#define MERGE(a, b, index, x) _mm512_permutex2var_ps(a, (__m512i)(words){EACH_LANE(index, x)}, b)
#define MERGE_ENTRIES(v, index, x)                                                                 \
    ((complex_lanes){MERGE((v).of[0].re, (v).of[1].re, index, x),                                  \
                     MERGE((v).of[0].im, (v).of[1].im, index, x)})

#define IN_TURN(i, first) ((i) % 2 * LANES + (first) + (i) / 2)
#define LOWER_OF_PAIR(i, first) ((i) % 2 * LANES + (first) + (i) / 4 * 2)
#define UPPER_OF_PAIR(i, first) ((i) / 2 % 2 * LANES + (first) + (i) / 4 * 2 + 1)
#define FOUR_IN_TURN(i, first) IN_TURN((i) % 8, first)
#define TWO_SPREAD(i, first) ((first) + (i) / 8)
#define ONE_SPREAD(i, lane) (lane)

/* The four products of each pair of qubits, for the part of a group that starts at lane `first`. */
LANE_INLINE complex_lanes multiply_pairs(factor_lanes v, int qubits, word first) {
    if (qubits == 1) return MERGE_ENTRIES(v, IN_TURN, first);
    complex_lanes upper = MERGE_ENTRIES(v, UPPER_OF_PAIR, first);
    if (qubits % 2) {
        const __mmask16 alone = qubits == 3 ? 0xf0f0 : 0x0f00; /* the products of a last qubit */
        upper.re = _mm512_mask_mov_ps(upper.re, alone, 1 + (lanes){0});
        upper.im = _mm512_mask_mov_ps(upper.im, alone, (lanes){0});
    }
    return times(MERGE_ENTRIES(v, LOWER_OF_PAIR, first), upper);
}

/* Writes the row of 3 or more qubits whose pairs' products start at lane `first`. */
LANE_INLINE void write_row(complex_lanes pairs, int qubits, word first, writer *out) {
    const interleaved low = {MERGE(pairs.re, pairs.im, FOUR_IN_TURN, first),
                             MERGE(-pairs.im, pairs.re, FOUR_IN_TURN, first)};
    interleaved near[2];
    const word vectors = qubits == 3 ? 1 : 2;
    UNROLLED for (word m = 0; m < vectors; m++) {
        const lanes values = low.plain * PICK(pairs.re, TWO_SPREAD, first + 4 + 2 * m) +
                             low.turned * PICK(pairs.im, TWO_SPREAD, first + 4 + 2 * m);
        if (qubits <= 4) write_vector(out, &values, LANES / 2);
        else prepare(&values, &near[m]);
    }
    if (qubits <= 4) return;
    UNROLLED for (word h = 0; h < 1U << (qubits - 4); h++) {
        const lanes re = PICK(pairs.re, ONE_SPREAD, 8 + h), im = PICK(pairs.im, ONE_SPREAD, 8 + h);
        for (int m = 0; m < 2; m++) {
            const lanes values = near[m].plain * re + near[m].turned * im;
            write_vector(out, &values, LANES / 2);
        }
    }
}

LANE_INLINE void write_part(complex_lanes pairs, int qubits, writer *out) {
    const word end = qubits <= 4 ? LANES : 1;
    UNROLLED for (word first = 0; first < end; first += LANES / 2) {
        const lanes in_order = MERGE(pairs.re, pairs.im, IN_TURN, first);
        if (qubits <= 2) write_vector(out, &in_order, LANES / 2);
        else write_row(pairs, qubits, first, out);
    }
}

LANE_INLINE void write_block(const factor_lanes v[GROUPS], int qubits, writer *out) {
    UNROLLED for (word p = 0; p < BLOCK_PARTS; p++)
        write_part(multiply_pairs(v[p / PARTS], qubits, p % PARTS * WIDES), qubits, out);
}

QDP_TARGET_AVX512 void qdp_product_short_blocks(const short_job *job, stretch in, writer out) {
    const int qubits = job->args->qubits, count = part_rows(qubits) * (int)job->args->in.width;
    block_input block = {in.features, (size_t)count * (in.wide ? sizeof(double) : sizeof(float)),
                         (__mmask16)((1U << count) - 1), in.wide, in.first_row};
    out.narrows = false; /* as it is, but now the compiler knows */
    for (int64_t b = 0; b < in.blocks; b++) {
        for (size_t i = 0; i < BLOCK_PARTS * block.part_bytes; i += sizeof(lanes))
            __builtin_prefetch((const void *)((uintptr_t)block.features + PREFETCH_BYTES + i), 0,
                               2);
        factor_lanes v[GROUPS];
        make_factors(job, block, v);
        switch (qubits) { /* makes the permutations constants */
        case 1: write_block(v, 1, &out); break;
        case 2: write_block(v, 2, &out); break;
        case 3: write_block(v, 3, &out); break;
        case 4: write_block(v, 4, &out); break;
        case 5: write_block(v, 5, &out); break;
        default: write_block(v, SHORT_QUBITS, &out);
        }
        block.features += BLOCK_PARTS * block.part_bytes;
        block.first_row += (int64_t)BLOCK_PARTS * part_rows(qubits);
    }
}
#endif
