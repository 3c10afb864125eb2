/* Elementwise arithmetic on the CPU, a small block at a time. A view whose items lie side by side
 * in the right dtype is used where it is, and any other goes through a block on the stack. */
#include "base/simd.h"
#include "base/threads.h"
#include "kernels/cpu/blocks.h"
#include "kernels/cpu/elementwise_block.h"

enum { BLOCK_BYTES = 2048, TASK_BLOCKS = 128, LINE_BYTES = 64 };

typedef struct {
    qdp_elementwise_args args;
    uint32_t block;  /* items */
    bool repeats[2]; /* the input is the same in every block */
    bool streams;
} elementwise_job;

typedef struct {
    _Alignas(64) char bytes[BLOCK_BYTES];
} block_memory;

/* After how many items an input repeats itself, or 0 if it never does. */
static int64_t period_of(const qdp_walk *walk) {
    int64_t period = walk->axis[walk->axes - 1].stride == 0;
    for (int k = 0; k < walk->axes - 1; k++) period *= walk->axis[k].length;
    return period;
}

/* Asks for the lines of a block that will soon be read. */
static void prefetch(const qdp_walk *walk, uint32_t first, uint32_t count, uint32_t end) {
    const int64_t size = (int64_t)qdp_dtype_size(walk->dtype), step = walk->axis[0].stride * size;
    const char *data = walk->data;
    if (first >= end || !step || !walk->axis[walk->axes - 1].stride) return;
    if (step > 0 && step < LINE_BYTES) {
        const char *start = data + qdp_walk_offset(walk, 0, first) * size;
        for (int64_t i = 0; i < count * step; i += LINE_BYTES) __builtin_prefetch(start + i, 0, 2);
        return;
    }
    /* A tile of a transposed input takes several blocks to use up a line of each of its columns.
     * So each block asks for the next line of a share of them. */
    const uint32_t share = (uint32_t)(LINE_BYTES / size);
    for (uint32_t i = first + first / count % share; i < first + count && i < end; i += share)
        __builtin_prefetch(data + qdp_walk_offset(walk, 0, i) * size + LINE_BYTES, 0, 2);
}

static const void *fetch(const elementwise_job *job, const qdp_walk *in, block_memory *memory,
                         uint32_t first, uint32_t count) {
    const qdp_dtype dtype = job->args.dtype;
    const void *in_place = qdp_items_in_place(in, first, count);
    if (job->streams) prefetch(in, first + 2 * count, count, job->args.count);
    if (in_place && in->dtype == dtype && count % QDP_BLOCK_MULTIPLE == 0) return in_place;
    qdp_gather_block(memory->bytes, dtype, in, first, count);
    return memory->bytes;
}

static void run_task(void *context, int64_t task, int slot) {
    (void)slot;
    const elementwise_job *job = context;
    const qdp_elementwise_args *args = &job->args;
    const bool narrow = args->dtype == QDP_FLOAT32 || args->dtype == QDP_COMPLEX64;
    const int64_t start = task * TASK_BLOCKS * job->block;
    const int64_t end = qdp_least(start + (int64_t)TASK_BLOCKS * job->block, args->count);
    block_memory inputs[2] = {0}, result;
    const void *in[2] = {inputs[0].bytes, inputs[1].bytes};
    for (uint32_t first = (uint32_t)start; first < end; first += job->block) {
        const uint32_t count = (uint32_t)qdp_least(job->block, end - first);
        const int64_t padded = qdp_parts_of(count, QDP_BLOCK_MULTIPLE) * QDP_BLOCK_MULTIPLE;
        for (int i = 0; i <= qdp_takes_two(args->operation); i++)
            if (first == start || !job->repeats[i])
                in[i] = fetch(job, &args->in[i], &inputs[i], first, count);
        void *out = count == padded ? qdp_items_in_place(&args->out, first, count) : NULL;
        const bool streams = job->streams && out && (uintptr_t)out % 16 == 0;
        void *written = out && !streams ? out : result.bytes;
        (narrow ? qdp_elementwise_float : qdp_elementwise_double)(args, written, in[0], in[1],
                                                                  padded);
        if (streams) qdp_stream_copy(out, written, count * qdp_dtype_size(args->out.dtype));
        else if (!out) qdp_scatter_block(&args->out, first, count, written);
    }
    qdp_stream_fence();
}

void qdp_cpu_elementwise(const void *packed) {
    elementwise_job job = {.args = *(const qdp_elementwise_args *)packed};
    qdp_elementwise_args *args = &job.args;
    job.block = (uint32_t)(BLOCK_BYTES / qdp_dtype_size(args->dtype));
    job.streams = qdp_worth_streaming(args->count * qdp_dtype_size(args->out.dtype));
    for (int i = 0; i < 2; i++) {
        if (!args->in[i].data) args->in[i].data = &args->numbers[i];
        /* In place, the lines are in the cache by the time that they are written. */
        job.streams &= args->in[i].data != args->out.data;
        const int64_t unit = period_of(&args->in[i]) * QDP_BLOCK_MULTIPLE;
        if (unit && unit <= job.block) job.block -= (uint32_t)(job.block % unit);
    }
    for (int i = 0; i < 2; i++) {
        const int64_t period = period_of(&args->in[i]);
        job.repeats[i] = period && job.block % period == 0;
    }
    qdp_parallel_for(qdp_parts_of(args->count, (int64_t)TASK_BLOCKS * job.block), run_task, &job);
}
