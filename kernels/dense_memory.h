/* The memory that a dense program needs on a GPU beside the states: a thread block's shared memory,
 * and a launch's scratch. */
#pragma once

#include "kernels/dense.h"

enum {
    QDP_RECORD_BYTES = 12 << 10, /* what a block's records may take, unless one step needs more */
    QDP_HELD_PASS_BYTES = 16 << 10,  /* and its copies of the launch's passes */
    QDP_MOST_AHEAD_BYTES = 64 << 20, /* a batch with more records takes several launches */
    /* For each multiprocessor. In a smaller batch, a second launch costs more than it saves. */
    QDP_LEAST_AHEAD_AMPLITUDES = 1 << 16,
    /* Slow fills run ahead in a batch of up to this many blocks for each multiprocessor, whose
       records take up to this much. */
    QDP_MOST_SLOW_BLOCKS = 2,
    QDP_MOST_SLOW_BYTES = 16 << 20,
};

/* The words from one row's record to the next. An odd number of quads spreads over the banks. */
static inline int qdp_record_stride(const qdp_dense_header *header) {
    return header->record_words | 4;
}

static inline size_t qdp_record_bytes(const qdp_dense_header *header, qdp_dtype dtype) {
    return (size_t)qdp_record_stride(header) * qdp_dtype_size(dtype) / 2;
}

/* A block holds a record for each of its rows. With records that are filled ahead, it also holds
 * those of its next tile. */
static inline size_t qdp_block_record_bytes(const qdp_dense_header *header, qdp_dtype dtype) {
    return qdp_record_bytes(header, dtype)
           << (header->row_bits + header->fills_ahead + header->twin_rows);
}

/* With records that are filled ahead, a block keeps its passes in shared memory too. A load from
 * global memory would wait behind the amplitudes. */
static inline size_t qdp_held_pass_bytes(const qdp_dense_header *header) {
    return header->fills_ahead ? (size_t)header->pass_bytes << (header->pass_count > 1) : 0;
}

/* A SHEARS step keeps two complex numbers for each thread. */
static inline size_t qdp_shear_table_bytes(int thread_bits, size_t amplitude_bytes) {
    return 2 * amplitude_bytes << thread_bits;
}

/* A block's amplitudes, records and passes, and a workspace for the steps or a reading. */
static inline size_t qdp_dense_shared_bytes(const qdp_dense_header *header, qdp_dtype dtype,
                                            qdp_reading_kind kind) {
    const int block_bits = header->tile_bits + header->row_bits;
    const int thread_bits = block_bits - header->register_bits;
    const size_t amplitude = qdp_dtype_size(dtype);
    const size_t tables = header->shears ? qdp_shear_table_bytes(thread_bits, amplitude) : 0;
    const size_t sums = qdp_sums_bytes(kind, header->tile_bits, block_bits, thread_bits, dtype);
    return (amplitude << block_bits) + qdp_block_record_bytes(header, dtype) +
           qdp_held_pass_bytes(header) + (tables > sums ? tables : sums);
}

/* The records of all the slow fills of one block. */
static inline size_t qdp_slow_fill_bytes(const qdp_dense_header *header, qdp_dtype dtype) {
    return (size_t)header->slow_fills * qdp_block_record_bytes(header, dtype);
}

/* The scratch for records that are filled ahead. It never shrinks as the rows grow, so a batch of
 * short states has some even when it is too large to use it. */
static inline size_t qdp_ahead_bytes(const qdp_encode_args *args, const qdp_traits *traits) {
    const qdp_dense_header *header = (const qdp_dense_header *)args->program;
    if (header->slow_fills) {
        const size_t each = qdp_slow_fill_bytes(header, args->dtype);
        size_t blocks = (size_t)qdp_parts_of(args->in.rows, (int64_t)1 << header->row_bits);
        if (blocks > (size_t)traits->processors * QDP_MOST_SLOW_BLOCKS)
            blocks = (size_t)traits->processors * QDP_MOST_SLOW_BLOCKS;
        return each * (blocks * each > QDP_MOST_SLOW_BYTES ? QDP_MOST_SLOW_BYTES / each : blocks);
    }
    const int64_t least = (int64_t)traits->processors * QDP_LEAST_AHEAD_AMPLITUDES;
    if (!header->fills_ahead || args->in.rows << args->qubits < least) return 0;
    const int64_t rows = args->in.rows + (header->twin_rows ? args->in.rows % 2 : 0);
    const size_t tiles = (size_t)rows << (args->qubits - header->tile_bits);
    const size_t bytes =
        (header->pass_count > 1 ? 2 : 1) * tiles * qdp_record_bytes(header, args->dtype);
    return bytes < QDP_MOST_AHEAD_BYTES ? bytes : (size_t)QDP_MOST_AHEAD_BYTES;
}

/* Passes that share a launch need a ticket counter, and at most one more counter a tile. The
 * counters follow the records. */
static inline size_t qdp_counter_bytes(const qdp_encode_args *args) {
    const qdp_dense_header *header = (const qdp_dense_header *)args->program;
    if (header->pass_count == 1) return 0;
    return (((size_t)args->in.rows << (args->qubits - header->tile_bits)) + 1) * sizeof(uint32_t);
}
