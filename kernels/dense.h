/* The program that the dense kernels run. It is a list of passes over memory. In a pass, each tile
 * of a state has a start, a body of steps, and an end. docs/dense-engine.md explains the method.
 *
 * The steps take their matrices and phases from a *record*, an array of words as wide as a real
 * part of the result. A *fill* computes the record from the row's features, for one tile. A word
 * holds a real number, or a phase in fixed point, where the word's whole range is one turn. */
#pragma once

#include "kernels/angles.h"
#include "kernels/encode.h"
#include "kernels/reading.h"
#include "kernels/runs.h"
#include "kernels/sine.h"

QDP_BEGIN_C

QDP_DECLARE_KERNEL(dense);
size_t qdp_dense_cpu_scratch(const qdp_encode_args *args);

QDP_END_C

/* Lets a GPU read a struct 16 bytes at a time. */
#define QDP_ALIGNED __attribute__((aligned(16)))

enum {
    QDP_MAX_TILE_BITS = 16,
    QDP_MAX_REGISTER_BITS = 5,
    QDP_MIN_THREAD_BITS = 6,
    QDP_MAX_THREAD_BITS = 9,
    QDP_LANE_BITS = 5,
    QDP_TARGETS = 4,    /* a controlled phase has four terms */
    QDP_FIRST_WORD = 4, /* word 0 of a record flags a bad row, and the next three are padding */
};

/* Where a pass gets the amplitudes of a tile. Every pass after the first loads them. */
typedef enum {
    QDP_START_PRODUCT, /* the pass's first step multiplies out a product state */
    QDP_START_LOAD,    /* they are read from `out` */
} qdp_dense_start;

/* What a pass does with the amplitudes when its steps have run. */
typedef enum {
    QDP_END_CARRY, /* stores them in `out` for the next pass, and keeps them in the cache */
    QDP_END_STORE, /* stores them in `out` as the result */
} qdp_dense_end;

typedef struct {
    int32_t first, count;
} qdp_range;

/* The phase scale * angle. It is reduced modulo a turn once, and then added to several words of the
 * record. Word words[t] gets it times multiples[t], negated in the tiles whose origin has an odd
 * dot product with origin_masks[t]. Unused targets have the multiple 0. */
typedef struct QDP_ALIGNED {
    qdp_angle angle;
    int32_t words[QDP_TARGETS];
    double scale;
    int8_t multiples[QDP_TARGETS];
    uint64_t QDP_ALIGNED origin_masks[QDP_TARGETS];
} qdp_phase_source;

typedef enum {
    QDP_ENTRY_COLUMN,  /* 4 words: the first column's two complex numbers */
    QDP_ENTRY_REAL,    /* 4 words: the real parts, row-major */
    QDP_ENTRY_GENERAL, /* 8 words: the real parts, then the imaginary parts */
    QDP_ENTRY_SHEARS,  /* GPU, 8 words: the factors that cuda/dense_shears.cuh describes */
} qdp_entry_kind;

/* A fold's matrix in the record. |0> and |1> change places in the tiles whose origin has an odd dot
 * product with `origin_mask`. */
typedef struct QDP_ALIGNED {
    qdp_fold fold;
    uint64_t origin_mask;
    int32_t word, kind;
} qdp_entry;

typedef struct QDP_ALIGNED {
    qdp_range sources, entries;
    int32_t words;       /* 0 for no fill at all */
    int32_t number;      /* GPU: its place in QDP_SECTION_FILLS */
    bool runs_ops;       /* some source's angle has ops */
    bool check_features; /* these angles would miss some bad feature, so the fill scans the row */
} qdp_fill;

/* A term of a diagonal, or a factor of a product start. Its mask is in the coordinates of the step.
 */
typedef struct {
    uint32_t mask;
    int32_t word;
} qdp_item;

typedef enum {
    /* Every amplitude becomes `scale` times its factors. The `items` are sorted by the highest bit
       of their masks, counting only the bits that index vectors (CPU) or registers (GPU). Their
       entries follow one another from `word` on. */
    QDP_STEP_START,
    /* Multiplies by the phase of `items`; on a GPU also by the quadratic form at `word`. */
    QDP_STEP_DIAGONAL,
    QDP_STEP_START_DIAGONAL, /* a START whose factors are all equal, merged with a DIAGONAL */
    QDP_STEP_SCALE,
    QDP_STEP_HADAMARD, /* a sum and a difference, unscaled, along each coordinate in `mask` */
    /* On a GPU, a matrix along each coordinate in `mask`, from consecutive entries. On the CPU, one
     * butterfly with the vector `mask` and the sign `sign`. */
    QDP_STEP_REAL,
    QDP_STEP_GENERAL,
    QDP_STEP_SHEARS, /* GPU: the same as GENERAL, in fewer operations where there are several */
} qdp_step_kind;

typedef struct QDP_ALIGNED {
    uint8_t kind;
    bool stays_real; /* START and REAL: every imaginary part is still zero after it */
    uint16_t mask;
    int32_t word;
    qdp_range items;
    uint16_t sign;
    double scale;
} qdp_step;

/* The part of a round that every thread needs. A GPU reads it in one load. */
typedef struct QDP_ALIGNED {
    uint16_t place[QDP_MAX_REGISTER_BITS];
    uint16_t flags;
    int32_t step_count; /* its steps follow those of the round before */
} qdp_round_head;

enum {
    QDP_ROUND_FILLS = 1,
    QDP_ROUND_SKEWED = 2, /* some origin_mask is not zero */
    QDP_ROUND_LAST = 4,   /* of its pass */
};

enum { QDP_LANES = 1 << QDP_LANE_BITS, QDP_MAX_WARPS = 1 << (QDP_MAX_THREAD_BITS - QDP_LANE_BITS) };

/* GPU: a round is the steps between two exchanges through shared memory. A thread's register i
 * holds the amplitude whose place there is the XOR of the thread's lane_place and warp_place, and
 * place[j] for each bit j of i. Where the tile's origin has an odd dot product with origin_mask[j],
 * bit j of i counts as flipped. */
typedef struct {
    qdp_round_head head;
    uint16_t lane_place[QDP_LANES], warp_place[QDP_MAX_WARPS];
    qdp_fill fill;
    uint64_t origin_mask[QDP_MAX_REGISTER_BITS];
} qdp_round;

/* GPU: an amplitude's index is made as its place is, from these and the tile's origin. */
typedef struct QDP_ALIGNED {
    uint64_t of_register[QDP_MAX_REGISTER_BITS], of_lane[QDP_LANES], of_warp[QDP_MAX_WARPS];
} qdp_indices;

typedef struct QDP_ALIGNED {
    uint64_t pivots;    /* of the tile's subspace; an origin has none of these bits */
    uint8_t start, end; /* a qdp_dense_start and a qdp_dense_end */
    qdp_range steps;
    qdp_range rounds;                  /* GPU */
    qdp_indices indices[2];            /* GPU: in the first round, and in the last */
    qdp_fill fill;                     /* CPU */
    uint64_t basis[QDP_MAX_TILE_BITS]; /* CPU */
} qdp_pass;

typedef enum {
    QDP_SECTION_PASSES,
    QDP_SECTION_ROUNDS,
    QDP_SECTION_STEPS,
    QDP_SECTION_ITEMS,
    QDP_SECTION_SOURCES,
    QDP_SECTION_ENTRIES,
    QDP_SECTION_FILLS,  /* GPU: copies of those of the rounds */
    QDP_SECTION_ANGLES, /* this and the rest are copied from the plan */
    QDP_SECTION_OPS,
    QDP_SECTION_GATES,
    QDP_SECTION_MATRICES,
    QDP_SECTION_COUNT
} qdp_section;

/* The first bytes of a program. */
typedef struct {
    int32_t pass_count;
    int32_t tile_bits;     /* a tile holds 2^tile_bits amplitudes of a row; may exceed the qubits */
    int32_t record_words;  /* the longest record */
    int32_t register_bits; /* a GPU's thread or a CPU's vector holds 2^register_bits amplitudes */
    int32_t row_bits;      /* a GPU's block holds 2^row_bits rows */
    int32_t pass_bytes;    /* GPU: the most that a pass's indices, rounds and steps take */
    int32_t slow_fills;    /* GPU: how many fills a small batch of short states runs ahead */
    bool bits;             /* as in the plan: every feature must be 0 or 1 */
    bool rough_phases;     /* GPU: there are few enough diagonals for the hardware's sine */
    bool shears;           /* GPU: some step is a SHEARS */
    bool fills_ahead;      /* GPU: a tile has one short record, which a launch before may fill */
    bool twin_rows;        /* GPU: and the states are real, so a register may hold two rows' */
    qdp_bit_map start_source; /* a loaded start: amplitude p must be the row's start_source(p) */
    size_t offsets[QDP_SECTION_COUNT];
} qdp_dense_header;

/* A program's sections, on the device that holds it. */
typedef struct {
    const qdp_pass *passes;
    const qdp_round *rounds;
    const qdp_step *steps;
    const qdp_item *items;
    const qdp_phase_source *sources;
    const qdp_entry *entries;
    const qdp_fill *fills;
    qdp_gate_tables tables;
} qdp_dense_program;

static inline qdp_dense_program qdp_dense_locate(const qdp_dense_header *header,
                                                 const void *block) {
    const char *at[QDP_SECTION_COUNT];
    for (int s = 0; s < QDP_SECTION_COUNT; s++) at[s] = (const char *)block + header->offsets[s];
    const qdp_dense_program program = {
        (const qdp_pass *)at[QDP_SECTION_PASSES],
        (const qdp_round *)at[QDP_SECTION_ROUNDS],
        (const qdp_step *)at[QDP_SECTION_STEPS],
        (const qdp_item *)at[QDP_SECTION_ITEMS],
        (const qdp_phase_source *)at[QDP_SECTION_SOURCES],
        (const qdp_entry *)at[QDP_SECTION_ENTRIES],
        (const qdp_fill *)at[QDP_SECTION_FILLS],
        {(const qdp_angle *)at[QDP_SECTION_ANGLES], (const qdp_op *)at[QDP_SECTION_OPS],
         (const qdp_gate *)at[QDP_SECTION_GATES], (const qdp_matrix *)at[QDP_SECTION_MATRICES]}};
    return program;
}

/* A source's phase as a word of 64 bits if `wide`, else of 32; false if the angle is not finite. */
QDP_SHARED bool qdp_source_phase(const qdp_phase_source *source, const qdp_op *ops,
                                 const qdp_rows *in, int64_t row, bool wide, uint64_t *out) {
    const double angle = source->scale * qdp_angle_value(&source->angle, ops, in, row);
#ifdef __CUDA_ARCH__
    if (!wide) { /* as qdp_turns, without a branch; it is exact up to 2^51 turns */
        const double whole = qdp_round_small(angle * QDP_TURNS_HIGH);
        *out = qdp_phase32(fma(angle, QDP_TURNS_LOW, fma(angle, QDP_TURNS_HIGH, -whole)));
        return qdp_is_finite(angle);
    }
#endif
    *out = 0;
    if (!qdp_is_finite(angle)) return false;
    *out = wide ? qdp_phase64(qdp_turns(angle)) : qdp_phase32(qdp_turns(angle));
    return true;
}

QDP_SHARED int qdp_entry_words(int kind) { return kind >= QDP_ENTRY_GENERAL ? 8 : 4; }

/* The words of an entry, in double; false if an angle is not finite. */
QDP_SHARED bool qdp_entry_values(const qdp_entry *entry, const qdp_gate_tables *tables,
                                 const qdp_rows *in, int64_t row, uint64_t origin, double out[8]) {
    qdp_matrix m;
    const bool finite = qdp_fold_matrix(entry->fold, tables, in, row, false, &m);
    const bool swap = qdp_dot(origin, entry->origin_mask);
    for (int i = 0; i < 4; i++) {
        out[i] = swap ? m.re[3 - i] : m.re[i];
        out[4 + i] = swap ? m.im[3 - i] : m.im[i];
    }
    if (entry->kind == QDP_ENTRY_COLUMN) {
        out[0] = swap ? m.re[2] : m.re[0];
        out[1] = swap ? m.im[2] : m.im[0];
        out[2] = swap ? m.re[0] : m.re[2];
        out[3] = swap ? m.im[0] : m.im[2];
    }
    return finite;
}

/* Names the fault of a row whose record was marked bad. */
QDP_SHARED void qdp_report_bad_record(const qdp_row_report *report, const qdp_rows *in, int64_t row,
                                      bool bits) {
    const qdp_row_fault fault = qdp_features_fault(in, row, bits, 0, 1);
    qdp_report_row(report, row, qdp_first_fault(fault, QDP_ROW_BAD_ANGLE));
}

/* The sum of 1 to n, each rounded up to a multiple of four. */
QDP_SHARED int qdp_padded_triangle(int n) { return 4 * (n / 4 + 1) * (n / 4 * 2 + n % 4); }

/* GPU: where the terms of coordinate `a` start in a diagonal's quadratic form. Word 0 is the global
 * phase. Each coordinate then has its products with the lower ones, and last its own term. Those of
 * the thread bits start at multiples of four. */
QDP_SHARED int qdp_form_offset(int register_bits, int a) {
    if (a < register_bits) return 1 + a * (a + 1) / 2;
    const int head = (register_bits * (register_bits + 1) / 2 + 4) & ~3;
    return head + qdp_padded_triangle(a) - qdp_padded_triangle(register_bits);
}
