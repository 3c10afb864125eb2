/* A step of Adam (Kingma and Ba, 2015), with an item for each weight. */
#pragma once

#include "kernels/copy.h"

QDP_BEGIN_C

typedef struct {
    qdp_copy_args views; /* `to` is the weights, and `from` is their gradient */
    /* For each weight the mean, the mean square and the steps taken, as three rows. The count is
     * kept on the device so that each launch of a captured graph takes the next step. */
    double *state;
    double rate, beta1, beta2, epsilon;
    qdp_row_report report;
} qdp_adam_args;

QDP_DECLARE_KERNEL(adam);

static inline int64_t qdp_adam_items(const qdp_adam_args *args) { return args->views.count; }

QDP_SHARED void qdp_adam_item(const qdp_adam_args *args, int64_t i) {
    const qdp_copy_args *views = &args->views;
    const double gradient = qdp_load_real(views->from.data, views->from.dtype,
                                          qdp_offset_of(&views->shape, &views->from, NULL, i));
    if (!(gradient * gradient < INFINITY)) {
        qdp_report_row(&args->report, i, QDP_ROW_BAD_GRADIENT);
        return;
    }
    double *mean = args->state + i, *square = mean + views->count, *steps = square + views->count;
    *mean = args->beta1 * *mean + (1 - args->beta1) * gradient;
    *square = args->beta2 * *square + (1 - args->beta2) * gradient * gradient;
    *steps += 1;
    const double direction = *mean / (1 - pow(args->beta1, *steps));
    const double spread = sqrt(*square / (1 - pow(args->beta2, *steps)));
    const int64_t at = qdp_offset_of(&views->shape, &views->to, NULL, i);
    const double weight = qdp_load_real(views->to.data, views->to.dtype, at);
    qdp_store(views->to.data, views->to.dtype, at,
              weight - args->rate * direction / (spread + args->epsilon), 0);
}

QDP_END_C
