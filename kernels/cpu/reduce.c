/* Reductions on the CPU. Values are folded into lanes, a vector loop at a time. The lanes are
 * neighbouring results, or else a few results repeated along the axis, which are joined at the end.
 * The order of a sum depends on the shape alone. */
#include "kernels/reduce.h"

#include "base/simd.h"
#include "base/threads.h"
#include "kernels/cpu/blocks.h"

enum { LANES = 512, ROW_LANES = 32, TASK_VALUES = 1 << 16, PREFETCH_BYTES = 4096 };

typedef struct {
    qdp_reduce_args args;
    uint32_t group;  /* the results that are worked on together */
    uint32_t along;  /* the lanes of each */
    uint32_t groups; /* in a task */
    qdp_walk lanes;  /* of a group whose results have several, from its first value */
} reduce_job;

typedef struct {
    _Alignas(64) double values[LANES], positions[LANES]; /* the best so far */
    double next[LANES], next_positions[LANES];
} lanes;

/* `in` holds float32 or float64. Each position has `shift` added. */
QDP_INLINE void fold_lanes(qdp_fold fold, double *restrict values, double *restrict positions,
                           const void *in, qdp_dtype dtype, const double *in_positions,
                           double shift, int64_t count) {
#pragma GCC ivdep
    for (int64_t i = 0; i < count; i++) {
        const bool argmax = fold == QDP_FOLD_ARGMAX;
        const qdp_folded next = {dtype == QDP_FLOAT32 ? ((const float *)in)[i]
                                                      : ((const double *)in)[i],
                                 argmax ? in_positions[i] + shift : 0};
        const qdp_folded kept =
            qdp_fold_in(fold, (qdp_folded){values[i], argmax ? positions[i] : 0}, next);
        values[i] = kept.value;
        if (argmax) positions[i] = kept.position;
    }
}

QDP_INLINE void fold_group(const reduce_job *job, qdp_fold fold, lanes *all, uint32_t first,
                           uint32_t count, uint32_t along) {
    const qdp_reduce_args *args = &job->args;
    const qdp_dtype dtype = args->in.dtype;
    const int64_t size = (int64_t)qdp_dtype_size(dtype);
    const uint32_t start = along == 1 ? first : 0, used = count * along;
    qdp_walk walk = along == 1 ? args->in : job->lanes;
    if (along > 1) walk.data = (char *)args->in.data + qdp_walk_offset(&args->in, 0, first) * size;
    for (uint32_t i = 0; i < used; i++) all->values[i] = qdp_fold_start(fold).value;
    for (uint32_t i = 0; fold == QDP_FOLD_ARGMAX && i < count; i++) {
        const int64_t position =
            args->first_position + qdp_walk_offset(&args->positions, 0, first + i);
        for (uint32_t lane = 0; lane < along; lane++) {
            all->positions[lane * count + i] = INFINITY;
            all->next_positions[lane * count + i] = (double)(position + lane * args->position_step);
        }
    }
    const bool is_plain = (dtype == QDP_FLOAT32 || dtype == QDP_FLOAT64) && !args->reads_pairs;
    const char *in_place = is_plain ? qdp_items_in_place(&walk, start, used) : NULL;
    char *const origin = walk.data;
    const int64_t jump = along * args->step * size;
    const int64_t ahead = qdp_parts_of(PREFETCH_BYTES, used * size) * jump;
    for (uint32_t step = 0; step < args->length; step += along) {
        const uint32_t items = args->length - step < along ? (args->length - step) * count : used;
        const int64_t offset = step * args->step * size;
        const double shift = args->reads_pairs ? 0 : (double)(step * args->position_step);
        if (in_place) {
            const char *in = in_place + offset;
            for (int64_t i = 0; i < used * size; i += 64) __builtin_prefetch(in + ahead + i, 0, 2);
            if (dtype == QDP_FLOAT32)
                fold_lanes(fold, all->values, all->positions, in, QDP_FLOAT32, all->next_positions,
                           shift, items);
            else
                fold_lanes(fold, all->values, all->positions, in, QDP_FLOAT64, all->next_positions,
                           shift, items);
            continue;
        }
        walk.data = origin + offset;
        qdp_gather_block(all->next, QDP_FLOAT64, &walk, start, items);
        if (args->reads_pairs) {
            walk.data = origin + offset + size;
            qdp_gather_block(all->next_positions, QDP_FLOAT64, &walk, start, items);
        }
        fold_lanes(fold, all->values, all->positions, all->next, QDP_FLOAT64, all->next_positions,
                   shift, items);
    }
    for (uint32_t left = along; left > 1; left = (left + 1) / 2) {
        const uint32_t half = (left + 1) / 2 * count;
        fold_lanes(fold, all->values, all->positions, all->values + half, QDP_FLOAT64,
                   all->positions + half, 0, left * count - half);
    }
    for (uint32_t i = 0; i < count; i++) {
        const qdp_folded result = {all->values[i], fold == QDP_FOLD_ARGMAX ? all->positions[i] : 0};
        qdp_store_folded(args, fold, qdp_walk_offset(&args->out, 0, first + i), result);
    }
}

QDP_INLINE void fold_groups_as(const reduce_job *job, qdp_fold fold, int64_t first, int64_t end) {
    lanes all;
    for (; first < end; first += job->group)
        fold_group(job, fold, &all, (uint32_t)first, (uint32_t)qdp_least(job->group, end - first),
                   job->along);
}

QDP_INLINE void fold_groups_body(const reduce_job *job, int64_t first, int64_t end) {
    switch (job->args.fold) {
    case QDP_FOLD_SUM: fold_groups_as(job, QDP_FOLD_SUM, first, end); break;
    case QDP_FOLD_MIN: fold_groups_as(job, QDP_FOLD_MIN, first, end); break;
    case QDP_FOLD_MAX: fold_groups_as(job, QDP_FOLD_MAX, first, end); break;
    default: fold_groups_as(job, QDP_FOLD_ARGMAX, first, end);
    }
}
QDP_VECTORISED(fold_groups, (const reduce_job *job, int64_t first, int64_t end), (job, first, end))

static void run_task(void *context, int64_t task, int slot) {
    (void)slot;
    const reduce_job *job = context;
    const int64_t results = (int64_t)job->groups * job->group;
    fold_groups(job, task * results, qdp_least((task + 1) * results, job->args.count));
}

static qdp_walk walk_of_lanes(const qdp_reduce_args *args, uint32_t along) {
    const int64_t inner = args->inner, stride = inner == 1 ? args->step : args->in.axis[0].stride;
    if (args->step == inner * stride)
        return (qdp_walk){NULL, args->in.dtype, 1, {qdp_walk_axis_of(inner * along, stride)}};
    return (qdp_walk){NULL,
                      args->in.dtype,
                      2,
                      {qdp_walk_axis_of(inner, stride), qdp_walk_axis_of(along, args->step)}};
}

void qdp_cpu_reduce(const void *packed) {
    reduce_job job = {.args = *(const qdp_reduce_args *)packed, .group = LANES, .along = 1};
    const qdp_reduce_args *args = &job.args;
    const uint32_t inner = args->inner;
    if (2 * inner <= LANES && (int64_t)inner * args->length >= 2 * ROW_LANES && args->length >= 4) {
        job.group = inner;
        job.along = (uint32_t)qdp_least(LANES / inner,
                                        qdp_most(args->length / 8, qdp_parts_of(ROW_LANES, inner)));
        job.lanes = walk_of_lanes(args, job.along);
    }
    job.groups = (uint32_t)qdp_parts_of(TASK_VALUES, (int64_t)job.group * args->length);
    qdp_parallel_for(qdp_parts_of(args->count, (int64_t)job.groups * job.group), run_task, &job);
}
