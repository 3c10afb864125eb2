/* The adjoint method. A pass undoes a circuit's actions, last first, on a state and on its adjoint
 * state, which is the loss's gradient by that state. Before it undoes an action it takes the *sums*
 * from which the derivatives of the action's angles follow. docs/gradient-methods.md explains it.
 *
 * A fold has four sums, Im <adjoint|P|state> for P = I, X, Y and Z on its qubit. A diagonal's term
 * has one, with its word of Z for P. */
#pragma once

#include "kernels/dense.h"

QDP_BEGIN_C

enum {
    QDP_FOLD_SUMS = 4,
    QDP_UNDO_BITS = 4, /* a GPU's thread holds 2^4 amplitudes of each of the two states */
    /* GPU: the words of a step's matrices in a row's record. These are two diagonals with a complex
       number for each register, and then each rotation's tangent. */
    QDP_UNDO_WORDS = (4 << QDP_UNDO_BITS) + QDP_UNDO_BITS,
    QDP_UNDO_LINE_BYTES = 128,   /* GPU: lines of the two states alternate in shared memory */
    QDP_MOST_UNDONE_TERMS = 256, /* in one step */
};

typedef struct {
    uint64_t origin_mask; /* the term is negated in a tile whose origin has an odd dot product */
    uint32_t mask;        /* in the coordinates of its step */
    int32_t word;         /* GPU: of its phase, in the row's record */
    qdp_range addends;
} qdp_undo_term;

/* A step with terms is a diagonal. Any other has a fold for each bit of `present`: on a GPU those
 * are register bits, and on the CPU there is one fold, with the vector `vector`. */
typedef struct QDP_ALIGNED {
    uint8_t present;
    uint8_t summed; /* the folds whose sums are wanted, or 1 for a diagonal */
    uint8_t undone; /* the folds that a later step needs undone */
    int32_t word;   /* GPU: of its matrices, in the row's record */
    int32_t sum;    /* its first, among those of its stretch */
    int32_t term_count, first_term;
    uint16_t vector, sign; /* CPU */
    uint64_t origin_mask;  /* CPU: of the sign */
    qdp_fold folds[QDP_UNDO_BITS];
} qdp_undo_step;

/* A *stretch* is some passes whose sums are added up together, when the last of them has run. */
typedef struct {
    qdp_pass pass; /* with no start, end or fill */
    bool stores;   /* something later needs the states as it leaves them */
    bool ends_stretch;
    qdp_range sums; /* of its stretch */
} qdp_undo_pass;

typedef enum {
    QDP_UNDO_PASSES,
    QDP_UNDO_ROUNDS,
    QDP_UNDO_STEPS,
    QDP_UNDO_TERMS,
    QDP_UNDO_SLOTS, /* for each sum, its slot in chain_rule.h, or -1 */
    QDP_UNDO_SECTION_COUNT
} qdp_undo_section;

/* The first bytes of a program. */
typedef struct {
    int32_t pass_count, step_count, term_count;
    int32_t tile_bits, row_bits; /* as in qdp_dense_header */
    int32_t part_bits;           /* a row's sum comes in 2^part_bits parts */
    int32_t most_sums;           /* of a stretch */
    int32_t record_words;        /* GPU: of a row, for all passes */
    qdp_bit_map start_place;     /* where amplitude i of the starting state lies at the end */
    size_t offsets[QDP_UNDO_SECTION_COUNT];
} qdp_undo_header;

typedef struct {
    const qdp_undo_header *header; /* the program, in host memory */
    const void *device_program;
    qdp_plan plan;          /* whose arrays are on the kernel's device */
    qdp_rows in;            /* extended */
    void *states, *adjoint; /* each [in.rows, 2^qubits] */
    qdp_dtype dtype;
    int pass;
    const void *source; /* where the pass reads the states, which may be `states` */
    void *records;      /* GPU: [in.rows, record_words] words; CPU: qdp_undo_cpu_scratch bytes */
    void *sums; /* [in.rows, parts, the sums of the stretch], real in the states' precision */
} qdp_undo_args;

QDP_DECLARE_KERNEL(undo);
QDP_DECLARE_GPU_KERNEL(fill_undo); /* fills the records */

static inline const void *qdp_undo_section_at(const qdp_undo_header *header, const void *block,
                                              qdp_undo_section section) {
    return (const char *)block + header->offsets[section];
}

/* Each thread holds a tile of both states, and as much again for a diagonal. */
static inline size_t qdp_undo_cpu_scratch(const qdp_undo_header *header, qdp_dtype dtype,
                                          int threads) {
    return (size_t)threads * 3 * qdp_dtype_size(dtype) << header->tile_bits;
}

QDP_SHARED unsigned qdp_undo_prefetch_words(unsigned threads) {
    return threads > 256 ? threads : 256;
}

/* A thread block holds both states, a word for each amplitude, and those of its L1Prefetch. */
static inline size_t qdp_undo_shared_bytes(int block_bits, qdp_dtype dtype) {
    return (5 * qdp_dtype_size(dtype) / 2 << block_bits) +
           sizeof(unsigned) * qdp_undo_prefetch_words(1U << (block_bits - QDP_UNDO_BITS));
}

/* The phase that undoes a term, in fixed point as in dense.h. A bad row's states are NaN already.
 */
QDP_SHARED uint64_t qdp_undo_phase(const qdp_undo_term *term, const qdp_plan *plan,
                                   const qdp_rows *in, int64_t row, bool wide) {
    uint64_t phase = 0;
    for (int a = 0; a < term->addends.count; a++) {
        const qdp_addend addend = plan->addends[term->addends.first + a];
        const double angle =
            addend.scale * qdp_angle_value(&plan->angles[addend.angle], plan->ops, in, row);
        const double turns = qdp_is_finite(angle) ? qdp_turns(angle) : 0;
        phase -= wide ? qdp_phase64(turns) : qdp_phase32(turns);
    }
    return phase;
}

/* The inverse of a fold's matrix: the real parts, row-major, and then the imaginary parts. */
QDP_SHARED void qdp_inverse_of_fold(qdp_fold fold, const qdp_plan *plan, const qdp_rows *in,
                                    int64_t row, double out[8]) {
    const qdp_gate_tables tables = qdp_tables_of(plan);
    qdp_matrix m;
    qdp_fold_matrix(fold, &tables, in, row, false, &m);
    for (int i = 0; i < 4; i++) {
        out[i] = m.re[i % 2 * 2 + i / 2];
        out[4 + i] = -m.im[i % 2 * 2 + i / 2];
    }
}

QDP_END_C
