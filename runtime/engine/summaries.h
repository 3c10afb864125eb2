/* A summary is the few numbers of a row from which closed forms give its overlaps and its
 * measurements, so that no state is made. Summaries have the shape [length, rows], so that
 * neighbouring threads read neighbouring numbers. */
#pragma once

#include "core/work.h"
#include "kernels/overlap.h"
#include "qdp/encoder.h"

typedef struct {
    qdp_overlap_form form;
    int64_t length;
    /* Fills in the arguments that only this engine's summaries need. It may be NULL. */
    qdp_status (*describe)(qdp_work *work, const qdp_plan *plan, qdp_summarise_args *args,
                           qdp_error *err);
} qdp_summary;

/* Fills in the arguments that come from the encoder, for a kernel that summarises rows itself. */
qdp_status qdp_describe_summaries(qdp_work *work, const qdp_encoder *encoder,
                                  qdp_summarise_args *args, qdp_error *err);
/* Enqueues the summaries of an encoder whose engine has them. The caller sets `in`, `report`, `out`
 * and `pitch`. */
qdp_status qdp_summarise(qdp_work *work, const qdp_encoder *encoder, qdp_summarise_args args,
                         qdp_error *err);
