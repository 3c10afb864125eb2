/* Computes the one-qubit factors of a block of rows from their features, and finds the bad rows. */
#include "kernels/cpu/product_gates.h"

/* A block of consecutive rows. If its last group is not full, the spare lanes repeat the last
 * row. */
typedef struct __attribute__((aligned(64))) {
    factor_lanes factors[MOST_QUBITS][GROUPS];
    lanes poison[GROUPS];        /* 0, or NaN for a bad row */
    int64_t offsets[BLOCK_ROWS]; /* from the first row's features to each row's */
    int64_t first;
    int rows, groups;
    const qdp_rows *in;
    qdp_product_tables tables;
    int64_t checked; /* how many features are checked directly: all or none */
} row_block;

#define ELEMENT(i, vector) (vector)[i]
#define GATHERED(i, features) (features)[offsets[i]]
#define CONVERTED(i, start) qdp_load_real(in->data, in->dtype, (start) + offsets[i])

/* Loads one feature of WIDES rows, starting at the block's row `row`. Separate loads are faster
 * than the gather instruction. */
QDP_INLINE void load_feature(const row_block *block, int row, int64_t column, wides *out) {
    const qdp_rows *in = block->in;
    const int64_t start = block->first * in->row_stride + column * in->column_stride;
    const int64_t *offsets = block->offsets + row;
    if (in->dtype == QDP_FLOAT32) {
        const narrowed values = {EACH_WIDE(GATHERED, (const float *)in->data + start)};
        *out = (wides){EACH_WIDE(ELEMENT, values)};
    } else if (in->dtype == QDP_FLOAT64) {
        *out = (wides){EACH_WIDE(GATHERED, (const double *)in->data + start)};
    } else {
        *out = (wides){EACH_WIDE(CONVERTED, start)};
    }
}

/* A feature that is not finite makes the angle weight * feature not finite, which is caught later.
 * So if such an angle reads every feature, no feature needs a check of its own. */
static int64_t features_to_check(const qdp_product_tables *tables, int qubits, int64_t width) {
    if (tables->bits || width >= 64) return width;
    const qdp_product_factor *last = &tables->factors[qubits - 1];
    uint64_t read = 0;
    for (int s = 0; s < last->first_step + last->step_count; s++) {
        const qdp_step_head *head = &tables->steps[s].head;
        if (head->source == QDP_FROM_FEATURE && head->feature < width)
            read |= (uint64_t)1 << head->feature;
    }
    return read == ((uint64_t)1 << width) - 1 ? 0 : width;
}

QDP_INLINE void prepare_blocks(row_block *block, const qdp_encode_args *args) {
    block->in = &args->in;
    block->tables = qdp_product_tables_at(args->program, args->program);
    block->checked = features_to_check(&block->tables, args->qubits, args->in.width);
    for (int i = 0; i < BLOCK_ROWS; i++) block->offsets[i] = i * args->in.row_stride;
}

/* Starts the block at row `first`, and checks its features. Only a task's last block may be
 * short. */
QDP_INLINE void start_block(row_block *block, int64_t first, int64_t end) {
    const int rows = end - first < BLOCK_ROWS ? (int)(end - first) : BLOCK_ROWS;
    block->first = first;
    block->groups = (rows + LANES - 1) / LANES;
    for (int i = rows; i < block->groups * LANES; i++) block->offsets[i] = block->offsets[rows - 1];
    block->rows = rows;
    for (int g = 0; g < block->groups; g++) {
        wides poison[PARTS] = {0};
        for (int64_t column = 0; column < block->checked; column++) {
            for (int p = 0; p < PARTS; p++) {
                wides x;
                load_feature(block, g * LANES + p * WIDES, column, &x);
                poison[p] += 0 * x;
                /* A vector comparison gives all ones for true, which is a NaN. */
                if (block->tables.bits) poison[p] += (wides)((x != 0) & (x != 1));
            }
        }
        join(poison, &block->poison[g]);
    }
}

/* The angle whose sine and cosine the step needs, for the WIDES rows from `row` on. */
QDP_INLINE void form_angle(const row_block *block, int row, const qdp_product_step *step,
                           wides *out) {
    if (QDP_NARROW || step->head.source == QDP_FROM_FEATURE) { /* a float program has no formulas */
        load_feature(block, row, step->head.feature, out);
        *out *= step->head.weight;
        return;
    }
    double values[WIDES] = {0};
    for (int i = 0; i < WIDES && row + i < block->rows; i++)
        values[i] =
            qdp_angle_value(&step->angle, block->tables.ops, block->in, block->first + row + i);
    memcpy(out, values, sizeof values);
    if (step->head.kind != QDP_GATE_P) *out /= 2;
}

QDP_INLINE void reduce_large_angles(const row_block *block, const qdp_product_step *step,
                                    wides *quarters) {
    for (int p = 0; p < block->groups * PARTS; p++) {
        wides angles;
        form_angle(block, p * WIDES, step, &angles);
        for (int i = 0; i < WIDES; i++)
            if (fabs(quarters[p][i]) > MOST_PLAIN_QUARTERS)
                quarters[p][i] = 4 * qdp_turns(angles[i]);
    }
}

/* Computes the step's angles in quarter turns. Large angles have their whole turns taken off. */
QDP_INLINE void form_quarters(const row_block *block, const qdp_product_step *step,
                              wides *quarters) {
    wides squares = {0};
    for (int p = 0; p < block->groups * PARTS; p++) {
        wides angles;
        form_angle(block, p * WIDES, step, &angles);
        quarters[p] = angles * (4 * QDP_TURNS_HIGH);
        squares += quarters[p] * quarters[p];
    }
    /* The test is negated so that a NaN, which could hide a large angle, also takes the slow
     * path. */
    const words doubts = ~(words)(squares < MOST_PLAIN_QUARTERS * MOST_PLAIN_QUARTERS);
    if (__builtin_expect(any(&doubts), 0)) reduce_large_angles(block, step, quarters);
}

QDP_INLINE void store_factor(factor_lanes *to, factor_lanes value) {
    store(&to->of[0], value.of[0]);
    store(&to->of[1], value.of[1]);
}

/* Computes one qubit's factor for every row. A sine is a long chain of dependent instructions, so
 * each stage runs over all the groups before the next starts, which lets their chains overlap. */
QDP_INLINE void make_factor(row_block *block, int bit) {
    const qdp_product_factor *factor = &block->tables.factors[bit];
    const factor_lanes start = {{entry(&factor->start, 0), entry(&factor->start, 1)}};
    factor_lanes *values = block->factors[bit];
    for (int g = 0; !factor->step_count && g < block->groups; g++) store_factor(&values[g], start);
    _Alignas(64) complex_lanes units[GROUPS];
    for (int s = 0; s < factor->step_count; s++) {
        const qdp_product_step *step = &block->tables.steps[factor->first_step + s];
        if (s == 0 || step->head.source != QDP_FROM_PREVIOUS) {
            wides quarters[GROUPS * PARTS];
            form_quarters(block, step, quarters);
            for (int g = 0; g < block->groups; g++) {
                store(&units[g], exponential(&quarters[(size_t)g * PARTS]));
                block->poison[g] += 0 * units[g].re;
            }
        }
        for (int g = 0; g < block->groups; g++) {
            const factor_lanes turned = s ? rotate(values[g], step->head.kind, units[g])
                                          : rotate(start, step->head.kind, units[g]);
            store_factor(&values[g], end_step(turned, step));
        }
    }
}

QDP_INLINE void report_bad_rows(const row_block *block, const qdp_row_report *report) {
    words bad = {0};
    for (int g = 0; g < block->groups; g++) bad |= (words)(block->poison[g] != 0);
    if (!any(&bad)) return;
    for (int i = 0; i < block->rows; i++) {
        if (block->poison[i / LANES][i % LANES] == 0) continue;
        const int64_t row = block->first + i;
        const qdp_row_fault fault = qdp_features_fault(block->in, row, block->tables.bits, 0, 1);
        qdp_report_row(report, row, qdp_first_fault(fault, QDP_ROW_BAD_ANGLE));
    }
}
