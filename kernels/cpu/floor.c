/* The floor kernel on the CPU. Reads and writes alternate in short steps, to keep both in
 * flight. */
#include "kernels/floor.h"
#include "base/simd.h"
#include "base/threads.h"

enum { STEP_UNITS = 64, TASK_STEPS = 256, PREFETCH_UNITS = 256, LINE_UNITS = 4 };

typedef uint32_t unit __attribute__((vector_size(QDP_FLOOR_UNIT), may_alias));

typedef struct {
    qdp_floor_args args;
    int64_t steps;
    int64_t in_step, out_step; /* units */
} floor_job;

QDP_INLINE void move_steps_body(const floor_job *job, int64_t first, int64_t end) {
    const unit *in = job->args.in;
    unit *out = job->args.out;
    const int64_t in_units = job->args.in_units, out_units = job->args.out_units;
    const bool streaming = qdp_worth_streaming((size_t)out_units * sizeof(unit));
    unit mixed = {1, 2, 3, 4};
    for (int64_t step = first; step < end; step++) {
        const int64_t in_end = qdp_least((step + 1) * job->in_step, in_units);
        const int64_t out_end = qdp_least((step + 1) * job->out_step, out_units);
        for (int64_t i = step * job->in_step; i < in_end; i += LINE_UNITS)
            __builtin_prefetch(in + qdp_least(i + PREFETCH_UNITS, in_units), 0, 2);
#pragma GCC unroll 4
        for (int64_t i = step * job->in_step; i < in_end; i++) mixed ^= in[i];
        int64_t i = step * job->out_step;
        const unit line[LINE_UNITS] = {mixed, mixed, mixed, mixed};
        for (; i + LINE_UNITS <= out_end; i += LINE_UNITS) {
            if (streaming) qdp_stream_copy(out + i, line, sizeof line);
            else memcpy(out + i, line, sizeof line);
        }
        for (; i < out_end; i++) out[i] = mixed;
    }
    qdp_stream_fence();
}
QDP_VECTORISED(move_steps, (const floor_job *job, int64_t first, int64_t end), (job, first, end))

static void move_task(void *context, int64_t task, int slot) {
    (void)slot;
    const floor_job *job = context;
    move_steps(job, task * TASK_STEPS, qdp_least((task + 1) * TASK_STEPS, job->steps));
}

static int64_t divide_up(int64_t count, int64_t by) { return (count + by - 1) / by; }

void qdp_cpu_floor(const void *arguments) {
    const qdp_floor_args *args = arguments;
    floor_job job = {.args = *args};
    job.steps =
        divide_up(args->in_units > args->out_units ? args->in_units : args->out_units, STEP_UNITS);
    job.in_step = divide_up(args->in_units, job.steps);
    job.out_step = divide_up(args->out_units, job.steps * LINE_UNITS) * LINE_UNITS;
    qdp_parallel_for(divide_up(job.steps, TASK_STEPS), move_task, &job);
}
