/* Reductions on the CPU. The order of a sum depends on the shape alone. */
#include "kernels/reduce.h"

#include "base/threads.h"
#include "kernels/cpu/blocks.h"
#include "kernels/cpu/fold.h"
#include "kernels/cpu/reduce_row.h"

enum { LANES = 1024, TASK_VALUES = 1 << 16, PREFETCH_BYTES = 4096 };

/* Values are folded into lanes, a vector loop at a time. The lanes are a group of neighbouring
 * results. If those are few, each has several lanes along the axis, which are joined at the end. */
typedef struct {
    qdp_reduce_args args;
    bool by_rows;   /* each result is a row in place, and needs no lanes */
    uint32_t group; /* the most results in a group */
    uint32_t run;   /* no group crosses a multiple of this */
    uint32_t along; /* the lanes of each result */
    int64_t a_task; /* results */
    qdp_walk lanes; /* where `along` is above 1, from the group's first value */
} reduce_job;

typedef struct {
    _Alignas(64) double values[LANES], positions[LANES]; /* the best so far */
    double next[LANES], next_positions[LANES];
} lanes;

/* Values for the lanes, in float32 or float64. */
typedef struct {
    const void *values;
    qdp_dtype dtype;
    const double *positions;
    double shift; /* is added to each position */
    bool rising;
} lane_input;

QDP_INLINE void fold_lanes(qdp_fold fold, lanes *all, lane_input in, int64_t first, int64_t count) {
    const bool argmax = fold == QDP_FOLD_ARGMAX;
#pragma GCC ivdep
    for (int64_t i = first; i < first + count; i++) {
        const qdp_folded next = {qdp_load_real(in.values, in.dtype, i),
                                 argmax ? in.positions[i] + in.shift : 0};
        const qdp_folded kept = qdp_fold_in(
            fold, (qdp_folded){all->values[i], argmax ? all->positions[i] : 0}, next, in.rising);
        all->values[i] = kept.value;
        if (argmax) all->positions[i] = kept.position;
    }
}

QDP_INLINE void prefetch(const char *start, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i += 64) __builtin_prefetch(start + i, 0, 2);
}

/* Prefetches alternate with the arithmetic, since a burst of them would stall it. */
QDP_INLINE void fold_in_place(qdp_fold fold, lanes *all, lane_input in, int64_t count,
                              int64_t ahead) {
    const int64_t size = in.dtype == QDP_FLOAT32 ? 4 : 8, piece = 32;
    for (int64_t i = 0; i < count; i += piece) {
        prefetch((const char *)in.values + ahead + i * size, piece * size);
        if (i + piece <= count) fold_lanes(fold, all, in, i, piece);
        else fold_lanes(fold, all, in, i, count - i);
    }
}

QDP_INLINE void start_lanes(const reduce_job *job, qdp_fold fold, lanes *all, uint32_t first,
                            uint32_t count) {
    const qdp_reduce_args *args = &job->args;
    const uint32_t used = count * job->along;
    for (uint32_t i = 0; i < used; i++) all->values[i] = qdp_fold_start(fold).value;
    if (fold != QDP_FOLD_ARGMAX) return;
    const bool all_alike = args->positions.axes == 1 && !args->positions.axis[0].stride;
    double *next = all->next_positions;
    for (uint32_t i = 0; i < count; i++) next[i] = (double)args->first_position;
    for (uint32_t i = 0; i < count && !all_alike; i++)
        next[i] += (double)qdp_walk_offset(&args->positions, 0, first + i);
    for (uint32_t i = count; i < used; i++) next[i] = next[i - count] + (double)args->position_step;
    for (uint32_t i = 0; i < used; i++) all->positions[i] = args->reads_pairs ? INFINITY : next[i];
}

QDP_INLINE void fold_group(const reduce_job *job, qdp_fold fold, lanes *all, uint32_t first,
                           uint32_t count) {
    const qdp_reduce_args *args = &job->args;
    const qdp_dtype dtype = args->in.dtype;
    const int64_t size = (int64_t)qdp_dtype_size(dtype), along = job->along;
    const uint32_t start = along == 1 ? first : 0, used = count * job->along;
    char *const group = (char *)args->in.data + qdp_walk_offset(&args->in, 0, first) * size;
    qdp_walk walk = along == 1 ? args->in : job->lanes;
    char *const origin = along == 1 ? args->in.data : group;
    walk.data = origin;
    const bool side_by_side = qdp_items_in_place(&walk, start, used);
    /* Short rows are read a group at a time, and anything else a few steps at a time. */
    const int64_t step_bytes = qdp_most(used * size, 1), group_bytes = step_bytes * args->length;
    const int64_t ahead =
        side_by_side ? qdp_parts_of(PREFETCH_BYTES, step_bytes) * along * args->step * size : 0;
    start_lanes(job, fold, all, first, count);
    for (int64_t step = 0; step < args->length; step += along) {
        const uint32_t items = (uint32_t)qdp_least(args->length - step, along) * count;
        const int64_t offset = step * args->step * size;
        const double shift = (double)(step * args->position_step);
        const char *values = group + offset;
        const double *positions = all->next_positions;
        if (side_by_side && dtype == QDP_FLOAT32) {
            fold_in_place(fold, all, (lane_input){values, QDP_FLOAT32, positions, shift, true},
                          items, ahead);
            continue;
        }
        if (side_by_side && dtype == QDP_FLOAT64 && !args->reads_pairs) {
            fold_in_place(fold, all, (lane_input){values, QDP_FLOAT64, positions, shift, true},
                          items, ahead);
            continue;
        }
        if (side_by_side) prefetch(values + ahead, step_bytes);
        else if (along == 1) prefetch(group + group_bytes + step * step_bytes, step_bytes);
        walk.data = origin + offset;
        qdp_gather_block(all->next, QDP_FLOAT64, &walk, start, items);
        if (!args->reads_pairs) {
            fold_lanes(fold, all, (lane_input){all->next, QDP_FLOAT64, positions, shift, true}, 0,
                       items);
            continue;
        }
        walk.data = (double *)walk.data + 1;
        qdp_gather_block(all->next_positions, QDP_FLOAT64, &walk, start, items);
        fold_lanes(fold, all, (lane_input){all->next, QDP_FLOAT64, positions, 0, false}, 0, items);
    }
    for (int64_t left = along; left > 1; left = (left + 1) / 2) {
        const int64_t half = (left + 1) / 2 * count;
        const lane_input upper = {all->values + half, QDP_FLOAT64, all->positions + half, 0, false};
        fold_lanes(fold, all, upper, 0, left * count - half);
    }
}

QDP_INLINE void fold_rows(const qdp_reduce_args *args, qdp_fold fold, qdp_dtype dtype, lanes *all,
                          uint32_t first, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const int64_t at = qdp_walk_offset(&args->in, 0, first + i);
        const qdp_folded row = qdp_fold_row(fold, args->in.data, dtype, at, args->length);
        all->values[i] = row.value;
        if (fold != QDP_FOLD_ARGMAX) continue;
        all->positions[i] =
            (double)(args->first_position + qdp_walk_offset(&args->positions, 0, first + i)) +
            row.position * (double)args->position_step;
    }
}

QDP_INLINE void store_group(const qdp_reduce_args *given, qdp_fold fold, const lanes *all,
                            uint32_t first, uint32_t count) {
    /* The compiler can see that no store changes a copy, and so vectorises the first loop. */
    const qdp_reduce_args args = {.out = {given->out.data, given->out.dtype},
                                  .divisor = given->divisor,
                                  .writes_pairs = given->writes_pairs};
    if (qdp_items_in_place(&given->out, first, count)) {
        const int64_t at = qdp_walk_offset(&given->out, 0, first);
        for (int64_t i = 0; i < count; i++)
            qdp_store_folded(&args, fold, at + i, (qdp_folded){all->values[i], all->positions[i]});
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        qdp_store_folded(&args, fold, qdp_walk_offset(&given->out, 0, first + i),
                         (qdp_folded){all->values[i], all->positions[i]});
}

QDP_INLINE void fold_results_as(const reduce_job *job, qdp_fold fold, uint32_t first,
                                uint32_t end) {
    const qdp_reduce_args *args = &job->args;
    lanes all;
    for (uint32_t count = 0; first < end; first += count) {
        count =
            (uint32_t)qdp_least(qdp_least(job->group, job->run - first % job->run), end - first);
        if (!job->by_rows) fold_group(job, fold, &all, first, count);
        else if (args->in.dtype == QDP_FLOAT32)
            fold_rows(args, fold, QDP_FLOAT32, &all, first, count);
        else fold_rows(args, fold, QDP_FLOAT64, &all, first, count);
        store_group(args, fold, &all, first, count);
    }
}

QDP_INLINE void fold_results_body(const reduce_job *job, uint32_t first, uint32_t end) {
    switch (job->args.fold) {
    case QDP_FOLD_SUM: fold_results_as(job, QDP_FOLD_SUM, first, end); break;
    case QDP_FOLD_MIN: fold_results_as(job, QDP_FOLD_MIN, first, end); break;
    case QDP_FOLD_MAX: fold_results_as(job, QDP_FOLD_MAX, first, end); break;
    default: fold_results_as(job, QDP_FOLD_ARGMAX, first, end);
    }
}
QDP_VECTORISED(fold_results, (const reduce_job *job, uint32_t first, uint32_t end),
               (job, first, end))

static void run_task(void *context, int64_t task, int slot) {
    (void)slot;
    const reduce_job *job = context;
    fold_results(job, (uint32_t)(task * job->a_task),
                 (uint32_t)qdp_least((task + 1) * job->a_task, job->args.count));
}

static qdp_walk walk_of_lanes(const qdp_reduce_args *args, int64_t along) {
    const int64_t inner = args->inner, stride = inner == 1 ? args->step : args->in.axis[0].stride;
    if (args->step == inner * stride)
        return (qdp_walk){NULL, args->in.dtype, 1, {qdp_walk_axis_of(inner * along, stride)}};
    return (qdp_walk){NULL,
                      args->in.dtype,
                      2,
                      {qdp_walk_axis_of(inner, stride), qdp_walk_axis_of(along, args->step)}};
}

void qdp_cpu_reduce(const void *packed) {
    enum { LEAST_LANES = 32, LEAST_STEPS = 8 };
    reduce_job job = {
        .args = *(const qdp_reduce_args *)packed, .group = LANES, .run = UINT32_MAX, .along = 1};
    const qdp_reduce_args *args = &job.args;
    const int64_t inner = args->inner, length = args->length;
    const bool is_plain =
        (args->in.dtype == QDP_FLOAT32 || args->in.dtype == QDP_FLOAT64) && !args->reads_pairs;
    if (is_plain && args->step == 1 && length >= QDP_ROW_LANES) {
        job.by_rows = true;
        job.group = (uint32_t)qdp_least(qdp_parts_of(TASK_VALUES, length), LANES);
    } else if (2 * inner > LANES) {
        job.run = args->inner;
    } else if (inner * length >= (int64_t)LEAST_LANES * LEAST_STEPS) {
        const int64_t wanted = qdp_most(length / LEAST_STEPS, qdp_parts_of(LEAST_LANES, inner));
        job.group = args->inner;
        job.along = (uint32_t)qdp_least(LANES / inner, wanted);
        job.lanes = walk_of_lanes(args, job.along);
    } else { /* a group of short rows stays in the first cache */
        job.group = (uint32_t)qdp_least(qdp_most(INT64_C(4) * LANES / length, LEAST_LANES), LANES);
    }
    job.a_task = qdp_least(job.group, job.run);
    job.a_task *= qdp_parts_of(TASK_VALUES, job.a_task * length);
    qdp_parallel_for(qdp_parts_of(args->count, job.a_task), run_task, &job);
}
