/* Measurements of product states on the CPU. */
#include "kernels/closed_form.h"

#include "kernels/cpu/each.h"

enum { ITEM_SIZE = 16 };

static void measure(const void *args, int64_t item) { qdp_closed_item(args, item); }

void qdp_cpu_closed_form(const void *packed) {
    const qdp_closed_form_args *args = packed;
    qdp_for_each(args->draws.rows * qdp_closed_items_a_row(args), ITEM_SIZE, measure, args);
}
