/* Runs a chain's script on the CPU, with a row in each lane. */
#pragma once

#include "kernels/cpu/chain_steps.h"

QDP_INLINE void copy_vector(entry *to, const entry *from, const qdp_script_line *line) {
    const uint32_t live = line->live | 1U << line->slot;
    uint32_t index = 0;
    do to[index] = from[index];
    while ((index = qdp_next_subset(index, live)));
}

QDP_INLINE void apply_operator(entry *vector, const qdp_script_line *line) {
    entry m[4];
    for (int k = 0; k < 4; k++) {
        const real re = qdp_operator_number(line->op, 2 * k);
        const real im = qdp_operator_number(line->op, 2 * k + 1);
        FOR_LANES(l) m[k].re[l] = re, m[k].im[l] = im;
    }
    apply_matrix(m, false, vector, line->live, line->slot);
}

QDP_INLINE void join(const entry *left, const entry *right, const qdp_script_line *line,
                     double (*restrict joins)[LANES]) {
    memset(joins, 0, QDP_JOINS * sizeof *joins);
    uint32_t index = 0;
    do {
        const entry *l0 = left + index, *l1 = l0 + ((size_t)1 << line->slot);
        const entry *r0 = right + index, *r1 = r0 + ((size_t)1 << line->slot);
        FOR_LANES(l) {
            joins[0][l] += (r0->re[l] * l1->re[l] - r0->im[l] * l1->im[l]) +
                           (r1->re[l] * l0->re[l] - r1->im[l] * l0->im[l]);
            joins[1][l] += (r0->re[l] * l1->im[l] + r0->im[l] * l1->re[l]) -
                           (r1->re[l] * l0->im[l] + r1->im[l] * l0->re[l]);
            joins[2][l] += r0->re[l] * l0->re[l] - r0->im[l] * l0->im[l];
            joins[3][l] += r1->re[l] * l1->re[l] - r1->im[l] * l1->im[l];
        }
    } while ((index = qdp_next_subset(index, line->live)));
}

QDP_INLINE void run_script_body(const qdp_chain_script_args *args, int64_t first, entry *saved) {
    const qdp_sweep *steps = &args->sweep;
    const int64_t rows = qdp_least(LANES, args->in.rows - first);
    const side own = {(const real *)args->tables + qdp_tables_of_row(steps, first), false};
    entry *vector = saved + ((int64_t)args->saved_count << steps->slots);
    double scales[LANES] = {0}, joins[QDP_JOINS][LANES];
    start_vector(vector, steps->slots);
    for (int32_t i = 0; i < qdp_script_lines(args); i++) {
        const qdp_script_line line = qdp_script_line_at(args, i);
        entry *other = saved + ((int64_t)line.saved << steps->slots);
        switch (line.kind) {
        case QDP_SCRIPT_START: start_vector(vector, steps->slots); break;
        case QDP_SCRIPT_FORWARD:
            for (int32_t s = line.first; s < line.end; s++)
                take_step(&steps->steps[s], false, own, own, vector);
            break;
        case QDP_SCRIPT_BACKWARD:
            for (int32_t s = line.end - 1; s >= line.first; s--)
                take_step(&steps->steps[s], true, own, own, vector);
            break;
        case QDP_SCRIPT_NORM:
            for (int l = 0; l < rows; l++)
                scales[l] = qdp_take_norm(args, first + l, vector->re[l]);
            break;
        case QDP_SCRIPT_APPLY: apply_operator(vector, &line); break;
        case QDP_SCRIPT_SAVE: copy_vector(other, vector, &line); break;
        case QDP_SCRIPT_LOAD: copy_vector(vector, other, &line); break;
        default:
            join(vector, other, &line, joins);
            for (int l = 0; l < rows; l++)
                qdp_write_joins(args, &line, first + l,
                                (double[]){joins[0][l], joins[1][l], joins[2][l], joins[3][l]},
                                scales[l]);
        }
    }
}
QDP_VECTORISED(run_script, (const qdp_chain_script_args *args, int64_t first, entry *saved),
               (args, first, saved))

static void script_task(void *context, int64_t task, int slot) {
    (void)slot;
    const qdp_chain_script_args *args = context;
    run_script(args, task * LANES,
               (entry *)args->scratch + (task * (args->saved_count + 1) << args->sweep.slots));
}

static void run_scripts(const qdp_chain_script_args *args) {
    qdp_parallel_for(qdp_parts_of(args->in.rows, LANES), script_task, (void *)args);
}
