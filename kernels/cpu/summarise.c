/* The summaries of rows on the CPU. A gate turns a qubit's Bloch vector, so a product state needs
 * no amplitudes. Each step loops over a block of rows, and so vectorises. */
#include "base/simd.h"
#include "base/threads.h"
#include "kernels/overlap.h"

enum {
    BLOCK_ROWS = 256,
    /* A block is filled up to a multiple of this many rows. Every row then goes through the same
     * vector instructions, so that its bits do not depend on its place. */
    WIDEST_VECTOR = 16,
    FOLDS_A_TASK = 2048, /* fewer are not worth waking a thread */
};

/* Up to this many turns, one multiplication reduces an angle as qdp_turns does. */
static const double MOST_PLAIN_TURNS = 16;

typedef struct {
    const qdp_summarise_args *args;
    int64_t first, rows;
    _Alignas(64) double poison[BLOCK_ROWS]; /* 0, or NaN for a bad row */
    double cosine[BLOCK_ROWS], sine[BLOCK_ROWS];
    double bloch[3][BLOCK_ROWS]; /* of one qubit */
} row_block;

QDP_INLINE int64_t lanes_of(const row_block *block) {
    return (block->rows + WIDEST_VECTOR - 1) & -WIDEST_VECTOR;
}

/* The spare lanes get zeros. */
QDP_INLINE void load_feature(const row_block *block, int64_t column, double *restrict out) {
    const qdp_rows *in = &block->args->in;
    const int64_t start = block->first * in->row_stride + column * in->column_stride;
    const int64_t rows = block->rows, step = in->row_stride;
    memset(out + lanes_of(block) - WIDEST_VECTOR, 0, WIDEST_VECTOR * sizeof *out);
    if (in->dtype == QDP_FLOAT32)
        for (int64_t i = 0; i < rows; i++) out[i] = ((const float *)in->data)[start + i * step];
    else if (in->dtype == QDP_FLOAT64)
        for (int64_t i = 0; i < rows; i++) out[i] = ((const double *)in->data)[start + i * step];
    else
        for (int64_t i = 0; i < rows; i++)
            out[i] = qdp_load_real(in->data, in->dtype, start + i * step);
}

QDP_INLINE void check_features(row_block *block) {
    const int64_t lanes = lanes_of(block);
    memset(block->poison, 0, (size_t)lanes * sizeof *block->poison);
    for (int64_t column = 0; column < block->args->in.width; column++) {
        double x[BLOCK_ROWS];
        load_feature(block, column, x);
        for (int64_t i = 0; i < lanes; i++) block->poison[i] += 0 * x[i];
        for (int64_t i = 0; block->args->bits && i < lanes; i++)
            if (x[i] != 0 && x[i] != 1) block->poison[i] = NAN;
    }
}

QDP_INLINE void form_angles(const row_block *block, const qdp_angle *angle, double *restrict out) {
    const qdp_summarise_args *args = block->args;
    const int64_t lanes = lanes_of(block);
    if (!angle->op_count && angle->weight[1] == 0 && angle->shift[0] == 0) {
        load_feature(block, angle->feature[0], out);
        for (int64_t i = 0; i < lanes; i++) out[i] = angle->weight[0] * out[i] * angle->shift[1];
        return;
    }
    for (int64_t i = 0; i < lanes; i++)
        out[i] = i < block->rows
                     ? qdp_angle_value(angle, args->tables.ops, &args->in, block->first + i)
                     : 0;
}

QDP_INLINE void find_sines(row_block *block, const qdp_angle *angle) {
    const int64_t lanes = lanes_of(block);
    double angles[BLOCK_ROWS], turns[BLOCK_ROWS];
    form_angles(block, angle, angles);
    int64_t large = 0;
    for (int64_t i = 0; i < lanes; i++) {
        block->poison[i] += 0 * angles[i];
        turns[i] = angles[i] * QDP_TURNS_HIGH;
        large += fabs(turns[i]) > MOST_PLAIN_TURNS;
    }
    for (int64_t i = 0; large && i < lanes; i++)
        if (fabs(turns[i]) > MOST_PLAIN_TURNS) turns[i] = qdp_turns(angles[i]);
    for (int64_t i = 0; i < lanes; i++)
        qdp_sincos_turns(turns[i], &block->sine[i], &block->cosine[i]);
}

/* Turns the Bloch vectors about the gate's axis, by the angles whose sines the block holds. */
QDP_INLINE void rotate(row_block *block, int kind) {
    const int axis = kind == QDP_GATE_RX ? 0 : kind == QDP_GATE_RY ? 1 : 2;
    double *restrict u = block->bloch[(axis + 1) % 3], *restrict v = block->bloch[(axis + 2) % 3];
    const int64_t lanes = lanes_of(block);
    for (int64_t i = 0; i < lanes; i++) {
        const double c = block->cosine[i], s = block->sine[i], old_u = u[i];
        u[i] = c * old_u - s * v[i];
        v[i] = c * v[i] + s * old_u;
    }
}

/* Finds where a gate takes each axis, from the states that lie along them. */
static void find_images(const qdp_matrix *gate, double images[3][3]) {
    static const qdp_matrix along[3] = {{.re = {1, 0, 1}}, {{1}, {0, 0, 1}}, {.re = {1, 0, 0}}};
    static const double shares[3] = {0.5, 0.5, 1}; /* two of those states have the norm sqrt(2) */
    for (int axis = 0; axis < 3; axis++) {
        qdp_matrix state = along[axis];
        qdp_multiply_column(gate, &state, 0);
        qdp_store_bloch_vector(&state, images[axis], 1);
        for (int k = 0; k < 3; k++) images[axis][k] *= shares[axis];
    }
}

QDP_INLINE void apply_matrix(row_block *block, const qdp_matrix *gate) {
    double images[3][3];
    find_images(gate, images);
    const int64_t lanes = lanes_of(block);
    for (int64_t i = 0; i < lanes; i++) {
        const double x = block->bloch[0][i], y = block->bloch[1][i], z = block->bloch[2][i];
        for (int k = 0; k < 3; k++)
            block->bloch[k][i] = x * images[0][k] + y * images[1][k] + z * images[2][k];
    }
}

/* Leaves the Bloch vectors that a fold's gates make of |0> in the block. */
QDP_INLINE void apply_fold(row_block *block, qdp_fold fold) {
    const qdp_gate_tables *tables = &block->args->tables;
    const int64_t lanes = lanes_of(block);
    const bool starts_fixed =
        fold.gate_count && tables->gates[fold.first_gate].kind == QDP_GATE_FIXED;
    double start[3] = {0, 0, 1};
    if (starts_fixed)
        qdp_store_bloch_vector(&tables->matrices[tables->gates[fold.first_gate].operand], start, 1);
    for (int k = 0; k < 3; k++)
        for (int64_t i = 0; i < lanes; i++) block->bloch[k][i] = start[k];
    for (int g = starts_fixed, known_angle = -1; g < fold.gate_count; g++) {
        const qdp_gate gate = tables->gates[fold.first_gate + g];
        if (gate.kind == QDP_GATE_FIXED) {
            apply_matrix(block, &tables->matrices[gate.operand]);
            continue;
        }
        if (gate.operand != known_angle) find_sines(block, &tables->angles[gate.operand]);
        known_angle = gate.operand;
        rotate(block, gate.kind);
    }
}

QDP_INLINE void summarise_block_body(const qdp_summarise_args *args, int64_t first, int64_t rows) {
    row_block block;
    block.args = args, block.first = first, block.rows = rows;
    check_features(&block);
    for (int64_t f = 0; f < args->fold_count; f++) {
        apply_fold(&block, args->folds[f]);
        for (int k = 0; k < 3; k++)
            memcpy(args->out + (1 + 3 * f + k) * args->pitch + first, block.bloch[k],
                   (size_t)rows * sizeof(double));
    }
    int64_t bad = 0;
    for (int64_t i = 0; i < rows; i++) {
        args->out[first + i] = 1;
        bad += block.poison[i] != 0;
    }
    /* The plain code finds what is wrong with a bad row, and reports it. */
    for (int64_t i = 0; bad && i < rows; i++)
        if (block.poison[i] != 0) qdp_summarise_row(args, first + i);
}
QDP_VECTORISED(summarise_block, (const qdp_summarise_args *args, int64_t first, int64_t rows),
               (args, first, rows))

static int64_t rows_of_task(const qdp_summarise_args *args) {
    return qdp_most(WIDEST_VECTOR, FOLDS_A_TASK / qdp_most(1, args->fold_count) & -WIDEST_VECTOR);
}

static void summarise_task(void *context, int64_t task, int slot) {
    (void)slot;
    const qdp_summarise_args *args = context;
    const int64_t first = task * rows_of_task(args);
    const int64_t end = qdp_least(args->in.rows, first + rows_of_task(args));
    if (args->form == QDP_FROM_INDICES)
        for (int64_t row = first; row < end; row++) qdp_summarise_row(args, row);
    else
        for (int64_t row = first; row < end; row += BLOCK_ROWS)
            summarise_block(args, row, qdp_least(BLOCK_ROWS, end - row));
}

void qdp_cpu_summarise(const void *packed) {
    qdp_summarise_args args = *(const qdp_summarise_args *)packed;
    const int64_t rows = rows_of_task(&args);
    qdp_parallel_for((args.in.rows + rows - 1) / rows, summarise_task, &args);
}
