/* How the chain's kernels lay their vectors out, and so the scratch that they need. */
#pragma once

#include "kernels/chain.h"

QDP_BEGIN_C

/* A lane is one sweep. A vector has the lanes of an entry next to each other. */
typedef struct {
    int lanes;
    int workers;    /* a GPU's threads for each lane, which share the pairs of a step */
    bool in_shared; /* whether the vector fits a GPU's shared memory */
    size_t bytes;   /* of a vector, with all its lanes */
} qdp_vector_layout;

enum {
    QDP_CPU_LANE_BYTES = 64,
    /* The CPU takes a step for several vectors in turn, as many as fill this much of its cache. */
    QDP_CPU_VECTOR_BYTES = 16 << 10,
    QDP_MOST_WORKERS = 512,
    /* The pairs for each worker. A script has fewer lanes in all, so it needs more threads. */
    QDP_OVERLAP_PAIRS = 16,
    QDP_SCRIPT_PAIRS = 4,
    QDP_LEAST_VECTOR_THREADS = 128,
    QDP_BUSY_THREADS = 256, /* of a multiprocessor */
};

QDP_SHARED int qdp_workers_for(int slots, int pairs) {
    const int workers = (1 << slots) / 2 / pairs;
    return workers < 1 ? 1 : workers < QDP_MOST_WORKERS ? workers : (int)QDP_MOST_WORKERS;
}

/* A launch with few sweeps would leave most of a GPU idle, so each sweep then gets more workers. */
static inline qdp_vector_layout qdp_lay_out_vector(const qdp_sweep *sweep, int pairs,
                                                   int64_t sweeps, const qdp_traits *traits) {
    const size_t number = qdp_dtype_size(sweep->real), lane_bytes = 2 * number << sweep->slots;
    while (pairs > 1 && sweeps * qdp_workers_for(sweep->slots, pairs) <
                            (int64_t)traits->processors * QDP_BUSY_THREADS)
        pairs /= 2;
    const int workers = qdp_workers_for(sweep->slots, pairs);
    const int lanes = traits->gpu ? (int)qdp_most(1, QDP_LEAST_VECTOR_THREADS / workers)
                                  : (int)(QDP_CPU_LANE_BYTES / number);
    const size_t joins = (size_t)lanes * (size_t)workers * QDP_JOINS * number;
    const size_t bytes = (size_t)lanes * lane_bytes;
    const qdp_vector_layout layout = {
        lanes, workers, bytes + joins + QDP_SPARE_SHARED_BYTES <= traits->shared_bytes, bytes};
    return layout;
}

/* The thread blocks that take a tile's overlaps in turn, where their vectors are in scratch. */
static inline int qdp_resident_overlap_blocks(const qdp_traits *traits) {
    return 2 * traits->processors;
}

static inline size_t qdp_chain_overlaps_scratch(const qdp_sweep *sweep, int64_t entries,
                                                const qdp_traits *traits) {
    const qdp_vector_layout layout = qdp_lay_out_vector(sweep, QDP_OVERLAP_PAIRS, entries, traits);
    if (!traits->gpu)
        return (size_t)traits->processors *
               (size_t)qdp_most((int64_t)layout.bytes, QDP_CPU_VECTOR_BYTES);
    return layout.in_shared ? 0 : (size_t)qdp_resident_overlap_blocks(traits) * layout.bytes;
}

/* Each group of lanes has its saved vectors, and then its own unless that is in shared memory. */
static inline size_t qdp_chain_script_scratch(const qdp_sweep *sweep, int64_t saved, int64_t rows,
                                              const qdp_traits *traits) {
    const qdp_vector_layout layout = qdp_lay_out_vector(sweep, QDP_SCRIPT_PAIRS, rows, traits);
    return (size_t)(qdp_parts_of(rows, layout.lanes) * (saved + !layout.in_shared)) * layout.bytes;
}

QDP_END_C
