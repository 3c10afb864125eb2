/* Pauli expectations on the CPU. Each tile is copied into doubles once, and read by every probe. */
#include "kernels/pauli.h"

#include "base/simd.h"
#include "base/threads.h"

enum { MOST_AMPLITUDES = 1 << QDP_PAULI_MOST_TILE_BITS, WIDTH = 4 };

typedef struct {
    double re[MOST_AMPLITUDES], im[MOST_AMPLITUDES];
} tile;

/* Loads from[first + (lane ^ low)] into each of four lanes. `first` is a multiple of 4. */
QDP_INLINE void load_flipped(const double *from, uint32_t first, uint32_t low, qdp_f64x4 *out) {
    from += first;
    *out = (qdp_f64x4){from[low], from[1 ^ low], from[2 ^ low], from[3 ^ low]};
}

QDP_INLINE void probe_tile_body(const tile *t, uint32_t size, const qdp_probe *probe,
                                double *sums) {
    const uint32_t pivot = (uint32_t)qdp_bit(qdp_highest_bit(probe->x)), low = probe->x % WIDTH;
    const double partner_sign = qdp_dot(probe->x, probe->z) ? -1 : 1;
    qdp_f64x4 signs, re = {0}, im = {0}, weight = {0};
    for (uint32_t lane = 0; lane < WIDTH; lane++) /* 0 where the lane holds a pair's second half */
        signs[lane] = lane & pivot ? 0 : 1 - 2 * (int)qdp_dot(lane, probe->z);
    for (uint32_t j = 0; j < size; j += WIDTH) {
        if (j & pivot) continue;
        const qdp_f64x4 a_re = *(const qdp_f64x4 *)(t->re + j),
                        a_im = *(const qdp_f64x4 *)(t->im + j);
        const qdp_f64x4 sign = qdp_dot(j, probe->z) ? -signs : signs;
        qdp_f64x4 b_re, b_im;
        load_flipped(t->re, j ^ (probe->x - low), low, &b_re);
        load_flipped(t->im, j ^ (probe->x - low), low, &b_im);
        re += sign * (a_re * b_re + a_im * b_im);
        im += sign * (a_re * b_im - a_im * b_re);
        weight += sign * (a_re * a_re + a_im * a_im + partner_sign * (b_re * b_re + b_im * b_im));
    }
    sums[0] = (re[0] + re[1]) + (re[2] + re[3]);
    sums[1] = (im[0] + im[1]) + (im[2] + im[3]);
    sums[2] = (weight[0] + weight[1]) + (weight[2] + weight[3]);
}
QDP_VECTORISED(probe_tile, (const tile *t, uint32_t size, const qdp_probe *probe, double *sums),
               (t, size, probe, sums))

static uint64_t tile_offset(const qdp_pauli_args *args, uint32_t local) {
    uint64_t offset = 0;
    for (int k = 0; k < args->tile_bits; k++)
        if (local >> k & 1) offset ^= args->basis[k];
    return offset;
}

/* Stores a probe's sums for one tile. Tiles are numbered across all rows, and `base` is the index
 * of this tile's first amplitude. */
static void store_probe(const qdp_pauli_args *args, const qdp_probe *probe, int64_t number,
                        uint64_t base, const double sums[3]) {
    const int outside_bits = args->qubits - args->tile_bits;
    const int64_t row = number >> outside_bits, part = number - (row << outside_bits);
    const double sign = qdp_dot(base, probe->global_z) ? -1 : 1;
    for (int i = 0; i < 3; i++)
        if (probe->column[i] >= 0)
            qdp_store_within_one(args->out, args->out_dtype,
                                 ((row * args->columns + probe->column[i]) << outside_bits) + part,
                                 sign * probe->factor[i] * sums[i]);
}

typedef struct {
    const qdp_pauli_args *args;
    int64_t tiles, tiles_a_task;
    uint64_t offsets[MOST_AMPLITUDES];
} pass;

static void measure_tile(const pass *p, int64_t number, tile *t) {
    const qdp_pauli_args *args = p->args;
    const uint32_t size = 1U << args->tile_bits;
    const uint64_t base = qdp_deposit_bits((uint64_t)number, args->outside);
    const int64_t start = number >> (args->qubits - args->tile_bits) << args->qubits;
    for (uint32_t j = 0; j < size; j++) {
        const int64_t at = start + (int64_t)(base ^ p->offsets[j]);
        t->re[j] = qdp_load_real(args->states, args->dtype, at);
        t->im[j] = qdp_load_imag(args->states, args->dtype, at);
    }
    for (uint32_t j = size; j < WIDTH; j++) t->re[j] = t->im[j] = 0;
    for (const qdp_probe *probe = args->probes; probe < args->probes + args->probe_count; probe++) {
        double sums[3];
        probe_tile(t, size, probe, sums);
        store_probe(args, probe, number, base, sums);
    }
}

static void measure_tiles(void *context, int64_t task, int slot) {
    (void)slot;
    const pass *p = context;
    tile t;
    for (int64_t i = task * p->tiles_a_task; i < (task + 1) * p->tiles_a_task && i < p->tiles; i++)
        measure_tile(p, i, &t);
}

void qdp_cpu_pauli(const void *packed) {
    const qdp_pauli_args *args = packed;
    pass p = {.args = args,
              .tiles = args->rows << (args->qubits - args->tile_bits),
              .tiles_a_task = MOST_AMPLITUDES >> args->tile_bits};
    for (uint32_t j = 0; j < 1U << args->tile_bits; j++) p.offsets[j] = tile_offset(args, j);
    qdp_parallel_for((p.tiles + p.tiles_a_task - 1) / p.tiles_a_task, measure_tiles, &p);
}
