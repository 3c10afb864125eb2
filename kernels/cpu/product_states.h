/* The CPU's product-state kernel. product_float.c and product_double.c each compile write_task_body
 * from it.
 *
 * The bits of an amplitude's index are cut into low, middle and high bits. For each part, a table
 * holds the products of its qubits' factors, so an amplitude is the product of three table entries.
 * A row's low table fills one vector.
 *
 * Every row goes through the same vector instructions, so its result does not depend on its place
 * in the batch. */
#include "kernels/cpu/product_factors.h"
#include "kernels/cpu/product_output.h"

enum {
    LOW_BITS = LANES / 4,
    NEAR_BITS = 5, /* the low and middle bits together, whose products stay in registers */
    MIDDLE_COUNT = 1 << (NEAR_BITS - LOW_BITS),
    TASK_BITS = QDP_PRODUCT_TASK_BITS,
    /* This is enough for a whole block, since a task with more groups has shorter rows. */
    HIGH_COUNT = 1 << (TASK_BITS - NEAR_BITS),
};

typedef struct __attribute__((aligned(64))) {
    lanes low[BLOCK_ROWS]; /* by row, interleaved as they are in the output */
    complex_lanes middle[GROUPS * MIDDLE_COUNT], high[HIGH_COUNT]; /* by group, then by index */
    int highs; /* how many high products each group has */
    int rows;
} block_products;

/* Extends a table of `count` products by the factors of bits [first, end). Each bit doubles it. */
QDP_INLINE void multiply_out(complex_lanes *products, int count, const row_block *block, int group,
                             int first, int end) {
    for (int bit = first; bit < end; bit++, count *= 2) {
        const factor_lanes *factor = &block->factors[bit][group];
        for (int j = 0; j < count; j++) {
            store(&products[j + count], times(products[j], factor->of[1]));
            store(&products[j], times(products[j], factor->of[0]));
        }
    }
}

/* Makes the table for bits [first, end), which must not be empty. */
QDP_INLINE void tabulate(complex_lanes *products, const row_block *block, int group, int first,
                         int end) {
    for (int i = 0; i < 2; i++) store(&products[i], block->factors[first][group].of[i]);
    multiply_out(products, 2, block, group, first + 1, end);
}

/* One stage of a matrix transposition: swaps bit `d` of the vector's index with bit `d` of the
 * lane's index. */
#define KEPT_LOW(i, d) ((i) & (d) ? LANES + (i) - (d) : (i))
#define KEPT_HIGH(i, d) ((i) & (d) ? LANES + (i) : (i) + (d))
#define EXCHANGE(v, d)                                                                             \
    _Pragma("GCC unroll 16") for (int i = 0; i < LANES; i++) {                                     \
        if ((d) >= LANES || i & (d)) continue;                                                     \
        const lanes a = (v)[i], b = (v)[i + (d)];                                                  \
        (v)[i] = __builtin_shufflevector(a, b, EACH_LANE(KEPT_LOW, (d) % LANES));                  \
        (v)[i + (d)] = __builtin_shufflevector(a, b, EACH_LANE(KEPT_HIGH, (d) % LANES));           \
    }

/* Makes each row's low table. A bad row's NaN is added here, and so reaches all its amplitudes. */
QDP_INLINE void make_low_products(row_block *block, int group, lanes *rows) {
    complex_lanes *first = block->factors[0][group].of, products[LANES / 2];
    for (int i = 0; i < 2; i++) first[i].re += block->poison[group];
    tabulate(products, block, group, 0, LOW_BITS);
    lanes parts[LANES];
    for (int i = 0; i < LANES; i++) parts[i] = i % 2 ? products[i / 2].im : products[i / 2].re;
    EXCHANGE(parts, 1)
    EXCHANGE(parts, 2)
    EXCHANGE(parts, 4)
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++) rows[i] = parts[i];
}

/* Makes the three tables for the slice of each row that starts at amplitude `first`. */
QDP_INLINE void make_products(row_block *block, int qubits, int64_t first, block_products *out) {
    const int near_end = qubits < NEAR_BITS ? qubits : NEAR_BITS;
    const int task_end = qubits < TASK_BITS ? qubits : TASK_BITS;
    const complex_lanes one = {1 + (lanes){0}, {0}};
    out->highs = 1 << (task_end - near_end);
    out->rows = block->rows;
    for (int g = 0; g < block->groups; g++) {
        /* A row with too few qubits is filled up with ones, and the surplus is never stored. */
        for (int bit = qubits; bit < LOW_BITS; bit++)
            store_factor(&block->factors[bit][g], (factor_lanes){{one, one}});
        make_low_products(block, g, &out->low[(size_t)g * LANES]);
        complex_lanes *middle = &out->middle[(size_t)g * MIDDLE_COUNT];
        if (qubits > LOW_BITS) tabulate(middle, block, g, LOW_BITS, near_end);
        else store(middle, one);
        if (qubits <= NEAR_BITS) continue;
        complex_lanes *high = &out->high[(size_t)g * (size_t)out->highs];
        store(high, one);
        for (int bit = TASK_BITS; bit < qubits; bit++)
            store(high, times(*high, block->factors[bit][g].of[first >> bit & 1]));
        multiply_out(high, 1, block, g, NEAR_BITS, task_end);
    }
}

#define SCALED(values, by, lane) ((values).plain * (by).re[lane] + (values).turned * (by).im[lane])

QDP_INLINE void write_row(const block_products *products, size_t row, int qubits, writer *out) {
    const size_t group = row / LANES, lane = row % LANES;
    const complex_lanes *middle = &products->middle[group * MIDDLE_COUNT];
    const complex_lanes *high = &products->high[group * (size_t)products->highs];
    interleaved low, near[MIDDLE_COUNT];
    prepare(&products->low[row], &low);
    if (qubits <= NEAR_BITS) {
        for (int m = 0; m < (qubits > LOW_BITS ? 1 << (qubits - LOW_BITS) : 1); m++) {
            const lanes values = SCALED(low, middle[m], lane);
            write_vector(out, &values, (size_t)1 << (qubits < LOW_BITS ? qubits : LOW_BITS));
        }
        return;
    }
    for (int m = 0; m < MIDDLE_COUNT; m++) {
        const lanes values = SCALED(low, middle[m], lane);
        prepare(&values, &near[m]);
    }
    for (int h = 0; h < products->highs; h++) {
        const real re = high[h].re[lane], im = high[h].im[lane];
        for (int m = 0; m < MIDDLE_COUNT; m++) {
            const lanes values = near[m].plain * re + near[m].turned * im;
            write_vector(out, &values, LANES / 2);
        }
    }
}

QDP_INLINE void write_rows_as(const block_products *products, int qubits, writer out) {
    for (size_t row = 0; row < (size_t)products->rows; row++)
        write_row(products, row, qubits, &out);
}

/* This function and the next pass constants to the inlined loops, which removes their branches. */
QDP_INLINE void write_rows_by(const block_products *products, int qubits, writer out) {
    switch (qubits) {
    case 1: write_rows_as(products, 1, out); break;
    case 2: write_rows_as(products, 2, out); break;
    case 3: write_rows_as(products, 3, out); break;
    case 4: write_rows_as(products, 4, out); break;
    case NEAR_BITS: write_rows_as(products, NEAR_BITS, out); break;
    default: write_rows_as(products, NEAR_BITS + 1, out);
    }
}

QDP_INLINE void write_rows(const block_products *products, int qubits, writer out) {
    if (!QDP_NARROW && out.narrows)
        write_rows_by(products, qubits, (writer){out.next, true, out.streaming});
    else if (out.streaming) write_rows_by(products, qubits, (writer){out.next, false, true});
    else write_rows_by(products, qubits, (writer){out.next, false, false});
}

/* Prefetches a block's features, because a load that missed the cache would have to wait for the
 * streaming stores before it. */
QDP_INLINE void prefetch_block(const qdp_rows *in, int64_t row) {
    if (in->column_stride != 1 || in->row_stride != in->width || row + BLOCK_ROWS > in->rows)
        return;
    const size_t row_bytes = (size_t)in->width * qdp_dtype_size(in->dtype);
    const char *from = (const char *)in->data + (size_t)row * row_bytes;
    for (size_t i = 0; i < BLOCK_ROWS * row_bytes; i += 64) __builtin_prefetch(from + i, 0, 2);
}

QDP_INLINE void write_task_body(const qdp_encode_args *args, int64_t task) {
    const int qubits = args->qubits;
    const int64_t first = task << TASK_BITS, within_row = first & (((int64_t)1 << qubits) - 1);
    int64_t end_row = (first >> qubits) + (qubits < TASK_BITS ? 1 << (TASK_BITS - qubits) : 1);
    if (end_row > args->in.rows) end_row = args->in.rows;
    row_block block;
    block_products products;
    prepare_blocks(&block, args);
    for (int64_t row = first >> qubits; row < end_row; row += BLOCK_ROWS) {
        start_block(&block, row, end_row);
        if (block.rows == BLOCK_ROWS) prefetch_block(&args->in, row + (int64_t)2 * BLOCK_ROWS);
        for (int bit = 0; bit < qubits; bit++) make_factor(&block, bit);
        if (within_row == 0) report_bad_rows(&block, &args->report);
        make_products(&block, qubits, within_row, &products);
        write_rows(&products, qubits, writer_at(args, (row << qubits) + within_row));
    }
    qdp_stream_fence();
}
