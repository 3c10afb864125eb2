/* A state's largest amplitudes. The device finds the peak of each run of amplitudes. The k largest
 * amplitudes lie in the k runs with the highest peaks, so the host reads only those. */
#include <stdlib.h>

#include "engine/states.h"
#include "kernels/peaks.h"
#include "qdp/display.h"

enum { LEAST_RUN_BITS = 10 };

typedef struct {
    double weight;
    qdp_amplitude amplitude; /* for a run, only its number */
} candidate;

/* The best so far, by falling weight and then by rising index. */
typedef struct {
    candidate *items;
    int count, capacity;
} ranking;

static bool beats(const candidate *a, const candidate *b) {
    return a->weight != b->weight ? a->weight > b->weight : a->amplitude.index < b->amplitude.index;
}

static void offer(ranking *best, candidate entry) {
    if (best->count == best->capacity && !beats(&entry, &best->items[best->count - 1])) return;
    if (best->count < best->capacity) best->count++;
    int place = best->count - 1;
    for (; place > 0 && beats(&entry, &best->items[place - 1]); place--)
        best->items[place] = best->items[place - 1];
    best->items[place] = entry;
}

static qdp_status enqueue_peaks(qdp_work *work, qdp_states *state, qdp_peaks_args args,
                                qdp_buffer **result, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(peaks, qdp_peaks_args);
    QDP_TRY(qdp_states_read(work, state, err));
    QDP_TRY(qdp_work_buffer(work, QDP_FLOAT64, (qdp_shape){2, {args.runs, 2}}, result, err));
    args.state = state->data;
    args.out = qdp_buffer_layout(*result)->data;
    return qdp_work_launch(work, &kernel, &args, err);
}

static qdp_status rank_runs(qdp_states *state, int64_t length, ranking *runs, double *total,
                            qdp_error *err) {
    const qdp_peaks_args args = {.dtype = state->dtype,
                                 .runs = ((int64_t)1 << state->qubits) / length,
                                 .run_length = length};
    qdp_peak *peaks = calloc((size_t)args.runs, sizeof *peaks);
    if (!peaks) return qdp_fail(err, QDP_ENOMEM, "no host memory for a state's peaks");
    qdp_buffer *found = NULL;
    qdp_work work;
    qdp_status status = qdp_work_begin(&work, state->buffer->layout.device, NULL, err);
    if (status == QDP_OK)
        status = qdp_work_end(&work, enqueue_peaks(&work, state, args, &found, err), err);
    if (status == QDP_OK) status = qdp_buffer_read(found, peaks, err);
    for (int64_t run = 0; status == QDP_OK && run < args.runs; run++) {
        offer(runs, (candidate){peaks[run].largest, {.index = run}});
        *total += peaks[run].total;
    }
    qdp_buffer_release(found);
    free(peaks);
    return status;
}

/* `state` has one axis. */
static qdp_status rank_amplitudes(qdp_buffer *state, int64_t first, int64_t length, ranking *best,
                                  qdp_error *err) {
    const qdp_dtype dtype = qdp_buffer_layout(state)->dtype;
    char *values = calloc((size_t)length, qdp_dtype_size(dtype));
    if (!values) return qdp_fail(err, QDP_ENOMEM, "no host memory for a part of a state");
    qdp_buffer *run = NULL;
    qdp_status status = qdp_buffer_rows(state, first, length, &run, err);
    if (status == QDP_OK) status = qdp_buffer_read(run, values, err);
    for (int64_t i = 0; status == QDP_OK && i < length; i++) {
        double z[2];
        qdp_dtype_load(dtype, values + (size_t)i * qdp_dtype_size(dtype), z);
        offer(best, (candidate){z[0] * z[0] + z[1] * z[1], {first + i, z[0], z[1]}});
    }
    qdp_buffer_release(run);
    free(values);
    return status;
}

static qdp_status search(qdp_buffer *one_state, int count, qdp_amplitude *out, double *total,
                         qdp_error *err) {
    qdp_states state;
    QDP_TRY(qdp_states_describe(one_state, QDP_ORDER_OF_STATES, &state, err));
    if (count < 1 || count > (int64_t)1 << state.qubits)
        return qdp_fail(err, QDP_EINVAL, "a state of %d qubits has no %d amplitudes", state.qubits,
                        count);
    const int bits = state.qubits / 2 > LEAST_RUN_BITS ? state.qubits / 2 : LEAST_RUN_BITS;
    const int64_t length = (int64_t)1 << (bits < state.qubits ? bits : state.qubits);
    candidate *items = calloc(2 * (size_t)count, sizeof *items);
    if (!items) return qdp_fail(err, QDP_ENOMEM, "no host memory for a state's amplitudes");
    ranking runs = {items, 0, count}, best = {items + count, 0, count};
    double sum = 0;
    qdp_status status = rank_runs(&state, length, &runs, &sum, err);
    for (int i = 0; status == QDP_OK && i < runs.count; i++)
        status =
            rank_amplitudes(one_state, runs.items[i].amplitude.index * length, length, &best, err);
    for (int i = 0; status == QDP_OK && i < count; i++) out[i] = best.items[i].amplitude;
    if (status == QDP_OK) *total = sum;
    free(items);
    return status;
}

qdp_status qdp_largest_amplitudes(qdp_buffer *states, int64_t row, int count, qdp_amplitude *out,
                                  double *total, qdp_error *err) {
    qdp_states all;
    QDP_TRY(qdp_states_describe(states, QDP_ORDER_OF_STATES, &all, err));
    const int64_t length = (int64_t)1 << all.qubits;
    qdp_buffer *matrix = NULL, *one_row = NULL, *state = NULL;
    qdp_status status =
        qdp_buffer_reshape(states, (qdp_shape){2, {all.rows, length}}, &matrix, err);
    if (status == QDP_OK) status = qdp_buffer_rows(matrix, row, 1, &one_row, err);
    if (status == QDP_OK)
        status = qdp_buffer_reshape(one_row, (qdp_shape){1, {length}}, &state, err);
    if (status == QDP_OK) status = search(state, count, out, total, err);
    qdp_buffer_release(state);
    qdp_buffer_release(one_row);
    qdp_buffer_release(matrix);
    return status;
}
