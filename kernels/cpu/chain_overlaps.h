/* A tile of a chain's overlaps on the CPU. The lanes run along the tile's longer side. */
#pragma once

#include "kernels/cpu/chain_steps.h"

/* A vector decays along the chain. Subnormal numbers are slow on a CPU, so every few steps a small
 * vector is scaled by a power of two, which changes no digit. */
enum { STEPS_A_CHECK = 16, MOST_VECTORS = 16 };
static const real SMALL = 0x1p-20F;

typedef struct {
    const qdp_chain_overlaps_args *args;
    bool down;                 /* the lanes are rows of the tile, and not columns */
    int64_t in_lanes, in_turn; /* the lengths of its two sides */
    int64_t vectors, turns;    /* a task has so many vectors, and a side so many tasks */
    size_t task_bytes;
} tile_plan;

typedef struct {
    real largest[LANES]; /* at the last check */
    int exponent[LANES];
    bool cancelled[LANES]; /* all but rounding errors has gone at once */
} decay;

QDP_INLINE void keep_in_range(entry *vector, uint32_t live, decay *d) {
    real largest[LANES] = {0}, scale[LANES];
    uint32_t index = 0;
    do {
        FOR_LANES(l) {
            const real re = vector[index].re[l], im = vector[index].im[l];
            const real size = (re < 0 ? -re : re) + (im < 0 ? -im : im);
            largest[l] = size > largest[l] ? size : largest[l];
        }
    } while ((index = qdp_next_subset(index, live)));
    int small = 0;
    FOR_LANES(l) small |= largest[l] < SMALL;
    for (int l = 0; small && l < LANES; l++) {
        int exponent = 0;
        if (isnormal(largest[l])) (void)frexp(largest[l], &exponent);
        d->cancelled[l] |= largest[l] < d->largest[l] * SMALL;
        d->exponent[l] += exponent;
        scale[l] = (real)ldexp(1, -exponent);
        largest[l] *= scale[l];
    }
    memcpy(d->largest, largest, sizeof largest);
    if (!small) return;
    do {
        FOR_LANES(l) vector[index].re[l] *= scale[l], vector[index].im[l] *= scale[l];
    } while ((index = qdp_next_subset(index, live)));
}

/* Vector k has the row after that of vector k - 1 on the shared side. */
QDP_INLINE void sweep_body(const qdp_sweep *sweep, side ket, side bra, int64_t count,
                           entry *vectors, decay *decays) {
    for (int64_t k = 0; k < count; k++) {
        start_vector(vectors + (k << sweep->slots), sweep->slots);
        decays[k] = (decay){0};
        FOR_LANES(l) decays[k].largest[l] = 1;
    }
    for (int32_t s = 0; s < sweep->step_count; s++) {
        const qdp_chain_step step = sweep->steps[s];
        for (int64_t k = 0; k < count; k++) {
            entry *vector = vectors + (k << sweep->slots);
            take_step(&step, false, (side){ket.numbers + k * ket.shared, ket.shared},
                      (side){bra.numbers + k * bra.shared, bra.shared}, vector);
            if ((s + 1) % STEPS_A_CHECK == 0)
                keep_in_range(vector, step.live | 1U << step.slot, &decays[k]);
        }
    }
}
QDP_VECTORISED(sweep,
               (const qdp_sweep *steps, side ket, side bra, int64_t count, entry *vectors,
                decay *decays),
               (steps, ket, bra, count, vectors, decays))

static const real *tables_of(const qdp_sweep *steps, const void *tables, int64_t row) {
    return (const real *)tables + qdp_tables_of_row(steps, row);
}

static void store_entry(const qdp_chain_overlaps_args *args, int64_t i, int64_t j,
                        const entry *vector, const decay *d, int l) {
    const qdp_square_args *square = &args->square;
    const int64_t last = qdp_matrix_offset(args->sweep.matrix_count);
    const double re = vector->re[l], im = vector->im[l];
    const double scale = (double)tables_of(&args->sweep, square->states.a, i)[last] *
                         (double)tables_of(&args->sweep, square->states.b, j)[last];
    double overlap = (re * re + im * im) * scale;
    if (args->logarithms) {
        args->logarithms[i * square->columns + j] =
            d->cancelled[l] || overlap == 0 ? NAN : log2(overlap) + 2 * d->exponent[l];
        return;
    }
    if (d->exponent[l]) overlap = ldexp(overlap, 2 * d->exponent[l]);
    overlap = qdp_snap_overlap(square, i, j, overlap);
    qdp_store_overlap(square, &square->direct, i, j, overlap);
    qdp_store_overlap(square, &square->mirror, i, j, overlap);
}

static void overlap_task(void *context, int64_t task, int slot) {
    const tile_plan *plan = context;
    const qdp_chain_overlaps_args *args = plan->args;
    const qdp_square_args *square = &args->square;
    const int64_t lane = task / plan->turns * LANES, turn = task % plan->turns * plan->vectors;
    int64_t count = qdp_least(plan->vectors, plan->in_turn - turn);
    if (square->triangle) count = qdp_least(count, lane + LANES - turn);
    if (count <= 0) return;
    const int64_t top = plan->down ? lane : turn, left = plan->down ? turn : lane;
    entry *vectors = (entry *)((char *)args->scratch + (size_t)slot * plan->task_bytes);
    decay decays[MOST_VECTORS];
    sweep(&args->sweep, (side){tables_of(&args->sweep, square->states.a, top), !plan->down},
          (side){tables_of(&args->sweep, square->states.b, left), plan->down}, count, vectors,
          decays);
    for (int64_t k = 0; k < count; k++)
        for (int l = 0; l < qdp_least(LANES, plan->in_lanes - lane); l++)
            store_entry(args, top + (plan->down ? l : k), left + (plan->down ? k : l),
                        vectors + (k << args->sweep.slots), &decays[k], l);
}

static void run_overlaps(const qdp_chain_overlaps_args *args) {
    const qdp_square_args *square = &args->square;
    const int64_t bytes = (int64_t)sizeof(entry) << args->sweep.slots;
    const bool down = square->rows > square->columns && !square->triangle;
    tile_plan plan = {args, down, down ? square->rows : square->columns,
                      down ? square->columns : square->rows,
                      .task_bytes = (size_t)qdp_most(bytes, QDP_CPU_VECTOR_BYTES)};
    plan.vectors = qdp_least(MOST_VECTORS, (int64_t)plan.task_bytes / bytes);
    plan.turns = qdp_parts_of(plan.in_turn, plan.vectors);
    qdp_parallel_for(qdp_parts_of(plan.in_lanes, LANES) * plan.turns, overlap_task, &plan);
}
