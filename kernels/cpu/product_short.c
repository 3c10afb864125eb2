/* Which encodes suit the kernel of product_short.h, and how their rows reach it. */
#ifdef __x86_64__
#include "kernels/cpu/product_short.h"

enum { COPIED_BLOCKS = 4, BLOCK_FEATURES = BLOCK_PARTS * PART_FEATURES };

static bool same_matrix(const qdp_product_matrix *a, const qdp_product_matrix *b) {
    for (int i = 0; i < 8; i++)
        if (a->narrow[i] != b->narrow[i]) return false;
    return true;
}

/* As the first qubit, apart from the angles. */
static bool has_same_gates(const qdp_product_tables *tables, const qdp_product_factor *factor) {
    const qdp_product_factor *first = tables->factors;
    if (factor->step_count != first->step_count || !same_matrix(&factor->start, &first->start))
        return false;
    for (int s = 0; s < first->step_count; s++) {
        const qdp_product_step *a = &tables->steps[s], *b = &a[factor->first_step];
        if (a->head.kind != b->head.kind || a->head.source != b->head.source ||
            !same_matrix(&a->matrix, &b->matrix))
            return false;
    }
    return true;
}

/* Features are checked by way of their angles, so each must have one. */
static bool plan_job(const qdp_encode_args *args, short_job *job) {
    const qdp_product_tables tables = qdp_product_tables_at(args->program, args->program);
    const int qubits = args->qubits, row_lanes = WIDES / part_rows(qubits);
    if (qubits > SHORT_QUBITS || tables.bits || args->in.width > PART_FEATURES / part_rows(qubits))
        return false;
    for (int bit = 1; bit < qubits; bit++)
        if (!has_same_gates(&tables, &tables.factors[bit])) return false;
    job->factor = tables.factors;
    job->steps = tables.steps;
    job->args = args;
    unsigned read = 0;
    for (int s = 0; s < job->factor->step_count; s++) {
        for (int lane = 0; lane < WIDES; lane++) {
            const int bit = lane % row_lanes < qubits ? lane % row_lanes : 0;
            const qdp_step_head *head = &tables.steps[tables.factors[bit].first_step + s].head;
            const int64_t place = lane / row_lanes * args->in.width + head->feature;
            job->features[s].weights[lane] = head->weight;
            job->features[s].in_floats[lane] = job->features[s].in_floats[WIDES + lane] =
                (word)place;
            job->features[s].in_doubles[lane] = place;
            if (head->source == QDP_FROM_FEATURE) read |= 1U << head->feature;
        }
    }
    return read == (1U << args->in.width) - 1;
}

QDP_INLINE bool has_no_gaps(const qdp_rows *in) {
    return in->column_stride == 1 && in->row_stride == in->width;
}

LANE_INLINE void copy_as(qdp_rows in, qdp_dtype dtype, int64_t first, int64_t rows,
                         double *restrict to) {
    in.dtype = dtype;
    if (has_no_gaps(&in)) {
        for (int64_t i = 0; i < rows * in.width; i++)
            to[i] = qdp_load_real(in.data, dtype, first * in.width + i);
        return;
    }
    for (int64_t column = 0; column < in.width; column++)
        for (int64_t i = 0; i < rows; i++)
            to[i * in.width + column] = qdp_feature(&in, first + i, column);
}

/* The common dtypes have loops of their own. */
QDP_TARGET_AVX512 static void copy_features(const qdp_rows *in, int64_t first, int64_t rows,
                                            double *to) {
    switch (in->dtype) {
    case QDP_UINT8: copy_as(*in, QDP_UINT8, first, rows, to); break;
    case QDP_INT32: copy_as(*in, QDP_INT32, first, rows, to); break;
    case QDP_INT64: copy_as(*in, QDP_INT64, first, rows, to); break;
    case QDP_FLOAT16: copy_as(*in, QDP_FLOAT16, first, rows, to); break;
    case QDP_BFLOAT16: copy_as(*in, QDP_BFLOAT16, first, rows, to); break;
    case QDP_FLOAT32: copy_as(*in, QDP_FLOAT32, first, rows, to); break;
    case QDP_FLOAT64: copy_as(*in, QDP_FLOAT64, first, rows, to); break;
    default: copy_as(*in, in->dtype, first, rows, to);
    }
}

/* Rows of any dtype and layout, by way of a copy. */
LANE_INLINE void write_converted(const short_job *job, int64_t first, int64_t blocks) {
    const qdp_encode_args *args = job->args;
    const int64_t block_rows = (int64_t)BLOCK_PARTS * part_rows(args->qubits);
    double features[COPIED_BLOCKS * BLOCK_FEATURES];
    for (; blocks > 0; blocks -= COPIED_BLOCKS, first += COPIED_BLOCKS * block_rows) {
        const stretch in = {(const char *)features, true, first,
                            blocks < COPIED_BLOCKS ? blocks : COPIED_BLOCKS};
        copy_features(&args->in, first, in.blocks * block_rows, features);
        qdp_product_short_blocks(job, in, writer_at(args, first << args->qubits, true));
    }
}

/* Fewer rows than a block has. */
LANE_INLINE void write_rest(const short_job *job, int64_t first, int64_t rows) {
    double features[BLOCK_FEATURES] = {0};
    float states[BLOCK_PARTS << SHORT_QUBITS][2];
    const int qubits = job->args->qubits;
    copy_features(&job->args->in, first, rows, features);
    qdp_product_short_blocks(job, (stretch){(const char *)features, true, first, 1},
                             (writer){.next = (char *)states, .kind = CACHED});
    memcpy(writer_at(job->args, first << qubits, false).next, states,
           (size_t)(rows << qubits) * sizeof *states);
}

QDP_TARGET_AVX512 static void write_task(void *context, int64_t task, int slot) {
    (void)slot;
    const short_job *job = context;
    const qdp_rows *in = &job->args->in;
    const int qubits = job->args->qubits;
    const int64_t task_rows = 1 << (QDP_PRODUCT_TASK_BITS - qubits), first = task * task_rows;
    const int64_t rows = in->rows - first < task_rows ? in->rows - first : task_rows;
    const int64_t block_rows = (int64_t)BLOCK_PARTS * part_rows(qubits), rest = rows % block_rows;
    const bool wide = in->dtype == QDP_FLOAT64;
    if ((wide || in->dtype == QDP_FLOAT32) && has_no_gaps(in)) {
        const size_t offset = (size_t)(first * in->width) * qdp_dtype_size(in->dtype);
        const stretch all = {(const char *)in->data + offset, wide, first, rows / block_rows};
        qdp_product_short_blocks(job, all, writer_at(job->args, first << qubits, true));
    } else {
        write_converted(job, first, rows / block_rows);
    }
    if (rest) write_rest(job, first + rows - rest, rest);
    qdp_stream_fence();
}

bool qdp_product_short(const qdp_encode_args *args) {
    short_job job;
    if (!plan_job(args, &job)) return false;
    qdp_parallel_for(qdp_product_tasks(args), write_task, &job);
    return true;
}
#endif
