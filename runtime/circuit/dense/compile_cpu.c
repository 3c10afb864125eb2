/* A program for the CPU: each step is a sweep over a tile that sits in the cache. */
#include "base/simd.h"
#include "circuit/dense/builder.h"

/* A vector's lanes are a tile's lowest coordinates. */
static int choose_vector_bits(int qubits, qdp_dtype dtype) {
    if (dtype == QDP_COMPLEX128) return 2;
    return qubits > 3 && qdp_simd_level() == QDP_SIMD_AVX512 ? 4 : 3;
}

/* A state of up to 512 KiB is one tile, and stays in L2. Larger ones are cut finer, into tiles of
 * 256 KiB whose runs in memory are long enough for the prefetcher. */
static qdp_tile_shape choose_shape(int qubits, qdp_dtype dtype) {
    const int whole = dtype == QDP_COMPLEX64 ? QDP_MAX_TILE_BITS : QDP_MAX_TILE_BITS - 1;
    return (qdp_tile_shape){qubits <= whole ? whole : whole - 1, whole - 10};
}

static qdp_split_mask split(const qdp_pass *pass, uint64_t mask) {
    return (qdp_split_mask){qdp_dots(mask, pass->basis, QDP_MAX_TILE_BITS), mask & ~pass->pivots};
}

static void add_start(qdp_builder *builder, const qdp_pass *pass, const qdp_schedule *schedule) {
    qdp_split_mask signs[QDP_MAX_ENTANGLED_QUBITS];
    for (int k = 0; k < schedule->plan->qubits; k++)
        signs[k] = split(pass, schedule->start_bits[k].sign);
    qdp_add_start(builder, schedule, signs, ~0U << builder->header.register_bits);
}

static void add_diagonal(qdp_builder *builder, const qdp_pass *pass, const qdp_action *diagonal) {
    const int first = builder->sections[QDP_SECTION_ITEMS].count;
    const int word = qdp_claim_words(builder, diagonal->term_count);
    for (int t = 0; t < diagonal->term_count; t++) {
        const qdp_split_mask mask = split(pass, diagonal->terms[t].mask);
        qdp_add_term(builder, &diagonal->terms[t], mask.origin, word + t);
        qdp_builder_push(builder, QDP_SECTION_ITEMS, &(qdp_item){mask.local, word + t});
    }
    qdp_add_diagonal(builder, word, qdp_builder_since(builder, QDP_SECTION_ITEMS, first));
}

static void add_butterfly(qdp_builder *builder, const qdp_pass *pass, const qdp_action *butterfly) {
    const uint32_t vector = qdp_extract_bits(butterfly->vector, pass->pivots);
    const qdp_split_mask sign = split(pass, butterfly->sign);
    const bool along_an_axis = vector == sign.local && !(vector & (vector - 1)) && !sign.origin;
    if (butterfly->fold->form == QDP_FOLD_HADAMARD && along_an_axis) {
        qdp_add_hadamard(builder, __builtin_ctz(vector));
        return;
    }
    const bool real = butterfly->fold->form != QDP_FOLD_GENERAL;
    const qdp_step step = {.kind = real ? QDP_STEP_REAL : QDP_STEP_GENERAL,
                           .word = qdp_add_entry(builder, butterfly->fold,
                                                 real ? QDP_ENTRY_REAL : QDP_ENTRY_GENERAL,
                                                 sign.origin),
                           .mask = (uint16_t)vector,
                           .sign = (uint16_t)sign.local};
    qdp_add_matrices(builder, step);
}

void qdp_dense_compile_cpu(qdp_builder *builder, const qdp_schedule *schedule, qdp_dtype dtype) {
    const int qubits = schedule->plan->qubits, vector_bits = choose_vector_bits(qubits, dtype);
    const qdp_tile_shape shape = choose_shape(qubits, dtype);
    const int bits = qubits < shape.bits ? qubits : shape.bits;
    builder->header.tile_bits = bits > vector_bits ? bits : vector_bits;
    builder->header.register_bits = vector_bits;
    qdp_actions rest = schedule->body;
    for (bool first = true; first || rest.count; first = false) {
        qdp_span tile;
        const qdp_actions actions = qdp_take_pass(&rest, qubits, shape, &tile);
        qdp_pass pass = {.pivots = tile.pivots,
                         .start = first ? schedule->start : QDP_START_LOAD,
                         .end = rest.count ? QDP_END_CARRY : schedule->end};
        qdp_span_list(&tile, pass.basis);
        if (first) add_start(builder, &pass, schedule);
        for (int a = 0; a < actions.count; a++) {
            if (actions.first[a].fold) add_butterfly(builder, &pass, &actions.first[a]);
            else add_diagonal(builder, &pass, &actions.first[a]);
        }
        pass.fill = qdp_close_fill(builder);
        pass.steps = qdp_close_steps(builder);
        qdp_builder_push(builder, QDP_SECTION_PASSES, &pass);
    }
}
