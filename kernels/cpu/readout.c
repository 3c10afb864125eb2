/* Shot noise and weighted sums on the CPU. */
#include "kernels/readout.h"

#include "kernels/cpu/each.h"

enum { DRAW_SIZE = 32 }; /* a draw takes about as long as reading this many numbers */

static void weigh(const void *args, int64_t entry) { qdp_weigh_entry(args, entry); }
static void shoot(const void *args, int64_t entry) { qdp_shoot_entry(args, entry); }

void qdp_cpu_weigh(const void *packed) {
    const qdp_weigh_args *args = packed;
    const int64_t words = args->word_count / args->columns;
    qdp_for_each(args->draws.rows * args->columns, args->draws.shots ? words * DRAW_SIZE : words,
                 weigh, args);
}

void qdp_cpu_shoot(const void *packed) {
    const qdp_shoot_args *args = packed;
    qdp_for_each(args->tile.rows * args->tile.columns, DRAW_SIZE, shoot, args);
}
