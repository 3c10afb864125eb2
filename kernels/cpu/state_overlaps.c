/* The squared overlaps of two tiles of states on the CPU. A task sums one block of the tile, and
 * squares and stores it while it is still in the cache. Where there are few blocks, long states are
 * also cut into slices, whose sums are added afterwards.
 *
 * The slices depend on the tile's shape alone, so the number of threads changes no bit. */
#include "base/simd.h"
#include "base/threads.h"
#include "kernels/cpu/inner_block.h"
#include "kernels/cpu/overlap_strip.h"

enum {
    /* Packing a row costs as much as about 30 products with it, so blocks of long states are large.
     * With short states the sums are what must fit the cache. */
    LONG_SIDE = 384,
    SHORT_LENGTH = 128,
    SHORT_ROWS = 96,
    LEAST_SIDE = 48,
    /* Packing is skipped if a side of the tile is this short and a state fills the SIMD lanes. */
    MOST_UNPACKED = 24,
    LEAST_UNPACKED_LENGTH = 32,
    UNPACKED_SIDE = 64,
    LEAST_SLICE = 4096, /* amplitudes */
    ENOUGH_TASKS = 32,
    /* Fewer products of amplitudes than this are not worth waking a thread. */
    SERIAL_WORK = 1 << 19,
};

typedef struct {
    const qdp_square_args *args;
    bool packs;
    int64_t rows, columns; /* of a block */
    int64_t down, across, slices, slice_length;
    int threads;
    size_t sum_bytes, packed_bytes; /* of one block */
} plan;

static int64_t parts_of(int64_t count, int64_t each) { return (count + each - 1) / each; }
static int64_t aligned(int64_t n) { return parts_of(n, QDP_BLOCK_ALIGNMENT) * QDP_BLOCK_ALIGNMENT; }

/* Blocks of at most these sides, and as equal as they can be. */
static void cut_blocks(plan *p, int64_t most_rows, int64_t most_columns) {
    const qdp_square_args *args = p->args;
    p->rows = aligned(parts_of(args->rows, parts_of(args->rows, most_rows)));
    p->columns = aligned(parts_of(args->columns, parts_of(args->columns, most_columns)));
    p->down = parts_of(args->rows, p->rows);
    p->across = parts_of(args->columns, p->columns);
}

static plan plan_for(const qdp_square_args *args) {
    const int64_t length = qdp_most(1, args->states.length);
    plan p = {args, .packs = qdp_least(args->rows, args->columns) > MOST_UNPACKED ||
                             length < LEAST_UNPACKED_LENGTH};
    const int64_t side = p.packs ? LONG_SIDE : UNPACKED_SIDE;
    cut_blocks(&p, p.packs && length <= SHORT_LENGTH ? SHORT_ROWS : side, side);
    const int64_t slices = qdp_least(ENOUGH_TASKS / (p.down * p.across), length / LEAST_SLICE);
    p.slice_length = parts_of(length, qdp_most(1, slices) * QDP_PACKED_LENGTH) * QDP_PACKED_LENGTH;
    p.slices = parts_of(length, p.slice_length);

    const double work = (double)args->rows * (double)args->columns * (double)(length + 16);
    p.threads = work < SERIAL_WORK ? 1 : qdp_thread_count();
    while (p.threads > 1 && p.down * p.across * p.slices < 2 * (int64_t)p.threads &&
           qdp_most(p.rows, p.columns) > LEAST_SIDE)
        cut_blocks(&p, p.rows > p.columns ? p.rows / 2 : p.rows,
                   p.rows > p.columns ? p.columns : p.columns / 2);

    const size_t packed =
        (size_t)((p.rows + QDP_PACKED_COLUMNS) * qdp_least(length, QDP_PACKED_LENGTH));
    p.packed_bytes = p.packs ? packed * 3 * qdp_dtype_size(args->states.dtype) / 2 : 0;
    p.sum_bytes = 2 * (size_t)(p.rows * p.columns) * sizeof(double);
    return p;
}

/* Each thread needs a packing buffer and a block of sums. With slices, sums are per task. */
size_t qdp_state_overlaps_scratch(const qdp_square_args *args) {
    const plan p = plan_for(args);
    const int64_t sums = p.slices > 1 ? p.down * p.across * p.slices : p.threads;
    return (size_t)p.threads * p.packed_bytes + (size_t)sums * p.sum_bytes;
}

/* A tile of one block may take more than a larger one, since it has more slices. */
size_t qdp_most_state_overlaps_scratch(int64_t side, int64_t length, qdp_dtype dtype) {
    qdp_square_args args = {
        .rows = side, .columns = side, .states = {.dtype = dtype, .length = length}};
    const size_t whole = qdp_state_overlaps_scratch(&args);
    args.rows = args.columns = qdp_least(side, LONG_SIDE);
    const size_t one_block = qdp_state_overlaps_scratch(&args);
    return whole > one_block ? whole : one_block;
}

static double *sums_at(const plan *p, int64_t place) {
    return (double *)((char *)p->args->states.scratch + (size_t)p->threads * p->packed_bytes +
                      (size_t)place * p->sum_bytes);
}

/* All the rows of a block. It has none if it lies below the diagonal of a triangle. */
static qdp_overlap_strip block_at(const plan *p, int64_t block, double *sums) {
    const qdp_square_args *args = p->args;
    const int64_t top = block / p->across * p->rows, left = block % p->across * p->columns;
    const int64_t columns = qdp_least(p->columns, args->columns - left);
    const int64_t end = args->triangle ? qdp_least(args->rows, left + columns) : args->rows;
    return (qdp_overlap_strip){top,     left, qdp_most(0, qdp_least(p->rows, end - top)),
                               columns, sums, p->columns};
}

/* Adds up the slices of the strip from row `first` of a block, and stores the squares. */
QDP_INLINE void finish_strip_body(const plan *p, qdp_overlap_strip strip, int64_t first) {
    strip.top += first;
    strip.rows = qdp_least(QDP_STRIP_ROWS, strip.rows - first);
    strip.entries += first * strip.pitch;
    const int64_t half = p->rows * p->columns;
    for (int64_t i = 0; i < strip.rows; i++) {
        double *re = strip.entries + i * strip.pitch, *im = re + half;
        const int64_t start = qdp_strip_start(p->args, &strip, i);
        for (int64_t at = 2 * half; at < 2 * half * p->slices; at += 2 * half) {
            for (int64_t j = start; j < strip.columns; j++) re[j] += re[at + j];
            for (int64_t j = start; j < strip.columns; j++) im[j] += im[at + j];
        }
        for (int64_t j = start; j < strip.columns; j++) re[j] = re[j] * re[j] + im[j] * im[j];
    }
    qdp_store_strip(p->args, &strip);
}
QDP_VECTORISED(finish_strip, (const plan *p, qdp_overlap_strip strip, int64_t first),
               (p, strip, first))

static void sum_task(void *context, int64_t task, int slot) {
    const plan *p = context;
    const qdp_state_pair *states = &p->args->states;
    const qdp_overlap_strip block =
        block_at(p, task / p->slices, sums_at(p, p->slices > 1 ? task : slot));
    if (!block.rows) return;
    const int64_t first = task % p->slices * p->slice_length;
    const int64_t size = (int64_t)qdp_dtype_size(states->dtype);
    qdp_sum_inner_block(&(qdp_inner_block){
        .a = (const char *)states->a + (block.top * states->pitch + first) * size,
        .b = (const char *)states->b + (block.left * states->pitch + first) * size,
        .dtype = states->dtype,
        .rows = block.rows,
        .columns = block.columns,
        .length = qdp_least(p->slice_length, states->length - first),
        .pitch = states->pitch,
        .diagonal = p->args->triangle ? block.top - block.left : -block.rows,
        .is_real = states->is_real,
        .re = block.entries,
        .im = block.entries + p->rows * p->columns,
        .sum_pitch = block.pitch,
        .packed = p->packs ? (char *)states->scratch + (size_t)slot * p->packed_bytes : NULL});
    for (int64_t row = 0; p->slices == 1 && row < block.rows; row += QDP_STRIP_ROWS)
        finish_strip(p, block, row);
}

static void finish_task(void *context, int64_t task, int slot) {
    (void)slot;
    const plan *p = context;
    const int64_t strips = parts_of(p->rows, QDP_STRIP_ROWS), index = task / strips;
    const qdp_overlap_strip block = block_at(p, index, sums_at(p, index * p->slices));
    if (task % strips * QDP_STRIP_ROWS < block.rows)
        finish_strip(p, block, task % strips * QDP_STRIP_ROWS);
}

static void run_tasks(plan *p, int64_t count, qdp_parallel_body *body) {
    if (p->threads > 1) qdp_parallel_for(count, body, p);
    else
        for (int64_t task = 0; task < count; task++) body(p, task, 0);
}

void qdp_square_states(const qdp_square_args *args) {
    plan p = plan_for(args);
    const int64_t blocks = p.down * p.across;
    run_tasks(&p, blocks * p.slices, sum_task);
    if (p.slices > 1) run_tasks(&p, blocks * parts_of(p.rows, QDP_STRIP_ROWS), finish_task);
}
