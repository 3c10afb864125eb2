/* Writing a program: what the compilers for the CPU and for a GPU have in common. */
#ifndef QDP_CIRCUIT_DENSE_BUILDER_H
#define QDP_CIRCUIT_DENSE_BUILDER_H

#include "circuit/schedule.h"
#include "kernels/dense.h"
#include "kernels/encode.h"

QDP_BEGIN_C

typedef struct {
    void *data;
    int32_t count, capacity;
} qdp_list;

/* Starts zeroed, with `plan` set. Running out of memory sets `failed`, and lists then stop growing,
 * so that only qdp_builder_finish has to report it. */
typedef struct {
    const qdp_plan *plan;
    qdp_dense_header header;
    qdp_list sections[QDP_SECTION_COUNT];
    bool failed;
    bool is_complex;        /* some step so far may have made imaginary parts */
    int words, first_entry; /* of the open fill */
    qdp_list addends;       /* of the open fill */
    int fill_count;
    int first_step;          /* of the open run of steps */
    int scaling_step;        /* the last step with a scale */
    int halvings, hadamards; /* it owes 2^(-halvings / 2), `hadamards` of them for later steps */
} qdp_builder;

/* Appends a copy of `element`, which has the section's type. */
void qdp_builder_push(qdp_builder *builder, qdp_section section, const void *element);

/* The elements pushed since the section had `first`. */
qdp_range qdp_builder_since(const qdp_builder *builder, qdp_section section, int first);

/* How a step sees a mask: as its dot products with the step's coordinates, and with the origin. */
typedef struct {
    uint32_t local;
    uint64_t origin;
} qdp_split_mask;

/* Claims zeroed words of the open fill's record, from a multiple of four. */
int qdp_claim_words(qdp_builder *builder, int count);
/* Has the open fill add a term's phase to a word. */
void qdp_add_term(qdp_builder *builder, const qdp_term *term, uint64_t origin_mask, int word);
/* Has the open fill write a fold's matrix, and gives its first word. */
int qdp_add_entry(qdp_builder *builder, const qdp_fold *fold, qdp_entry_kind kind,
                  uint64_t origin_mask);
qdp_fill qdp_close_fill(qdp_builder *builder);

/* Adds the first step. signs[k] is bit k's; `levels` are the coordinates that order the factors. */
void qdp_add_start(qdp_builder *builder, const qdp_schedule *schedule, const qdp_split_mask *signs,
                   uint32_t levels);
/* Adds a REAL or GENERAL step. */
void qdp_add_matrices(qdp_builder *builder, qdp_step step);
void qdp_add_diagonal(qdp_builder *builder, int word, qdp_range items);
/* Adds an unscaled Hadamard along one coordinate, and has an earlier step make up its scale. */
void qdp_add_hadamard(qdp_builder *builder, int coordinate);
/* The open run's last step if it is of this kind, or NULL. Valid until the next is added. */
qdp_step *qdp_last_step(qdp_builder *builder, qdp_step_kind kind);
qdp_range qdp_close_steps(qdp_builder *builder);

/* Packs the program into one block, and frees the builder's lists. */
qdp_status qdp_builder_finish(qdp_builder *builder, qdp_program *out, qdp_error *err);

QDP_END_C
#endif
