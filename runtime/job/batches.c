/* A pipeline's batches, several of which are under way at once. Batch k uses slot k % streams,
 * whose stream does all of its work. The producer reads a chunk, waits for a free slot, and
 * enqueues the upload and the encode. It is a thread, unless the source is a callback: then the
 * caller produces.
 *
 * A slot is freed only when the caller asks for a later batch. So what the caller puts on a batch's
 * stream never waits for prefetched work. */
#include "job/batches.h"
#include "job/scaler.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/threads.h"
#include "io/source.h"
#include "job/chunker.h"
#include "job/worker.h"
#include "qdp/trace.h"

/* A callback holds up the caller, so it is asked for only one batch beyond the current. */
enum { CALLBACK_BATCHES = 2 };

typedef struct {
    qdp_stream *stream;
    qdp_buffer *input; /* as the encoder got it; kept until the states are checked */
    qdp_buffer *states;
    int64_t position, rows;
    int64_t *indices, *bad_rows;
    qdp_labels labels;
} slot;

typedef struct {
    qdp_error error; /* its status is QDP_OK on success */
    bool can_retry;  /* no rows were lost */
} outcome;

struct qdp_batches {
    qdp_setup *setup, own_setup;
    qdp_stage_timer *timer, *own_timer;
    qdp_outputs *outputs; /* NULL unless qdp_run takes the batches */
    slot *slots;          /* one for each stream */

    /* Used by the producer alone. */
    qdp_chunker chunker;
    qdp_chunk chunk;
    int64_t chunk_used;
    bool has_ahead; /* the next chunk has been read, or that has failed */
    qdp_chunk ahead;
    outcome ahead_read;

    /* Guarded by the worker's lock. */
    qdp_worker worker;
    int64_t launched, released;
    bool ended;
    outcome end; /* set together with `ended` */

    /* Used by the caller alone. */
    bool holding;       /* batch `released` has been given out */
    int64_t retried_at; /* the batch for which room was last made */
    qdp_error failure;  /* once it is set, every later call raises it */
    qdp_batch current;
};

static slot *slot_of(qdp_batches *batches, int64_t batch) {
    return &batches->slots[batch % batches->setup->streams];
}

static void empty_slot(slot *s) {
    qdp_buffer_release(s->input);
    qdp_buffer_release(s->states);
    free(s->indices);
    free(s->bad_rows);
    qdp_labels_free(&s->labels);
    *s = (slot){.stream = s->stream};
}

/* ---- The producer ---- */

static void read_ahead(qdp_batches *batches) {
    qdp_chunk *chunk = &batches->ahead;
    outcome *read = &batches->ahead_read;
    batches->has_ahead = read->can_retry = true;
    read->error.status = qdp_chunker_reserve(&batches->chunker, chunk, &read->error);
    if (read->error.status != QDP_OK || chunk->capacity == 0) return;
    qdp_lap lap = qdp_lap_start(batches->timer, QDP_STAGE_READ, NULL, chunk->position, 0);
    read->error.status = qdp_chunker_fill(&batches->chunker, chunk, &read->error);
    lap.rows = chunk->count;
    qdp_lap_stop(batches->timer, &lap);
    read->can_retry = read->error.status == QDP_OK;
}

static outcome next_chunk(qdp_batches *batches) {
    qdp_chunk_free(&batches->chunk);
    if (!batches->has_ahead) read_ahead(batches);
    batches->chunk = batches->ahead;
    batches->chunk_used = 0;
    batches->ahead = (qdp_chunk){0};
    batches->has_ahead = false;
    return batches->ahead_read;
}

static qdp_status take_from_chunk(qdp_batches *batches, slot *s, qdp_error *err) {
    const qdp_chunk *chunk = &batches->chunk;
    const int64_t first = batches->chunk_used;
    s->position = chunk->position + first;
    s->rows = qdp_least(batches->setup->batch, chunk->count - first);
    if (chunk->indices) {
        const size_t bytes = (size_t)s->rows * sizeof *s->indices;
        s->indices = malloc(bytes);
        if (!s->indices) return qdp_no_host_memory(err);
        memcpy(s->indices, chunk->indices + first, bytes);
    }
    if (batches->setup->labelled)
        QDP_TRY(qdp_labels_add_from(&s->labels, &chunk->labels, first, s->rows, err));
    return qdp_buffer_rows(chunk->rows, first, s->rows, &s->input, err);
}

static qdp_status upload(qdp_batches *batches, slot *s, qdp_error *err) {
    const qdp_setup *setup = batches->setup;
    if (!qdp_is_gpu(setup->device) || qdp_is_gpu(qdp_buffer_layout(s->input)->device))
        return QDP_OK;
    qdp_buffer *host = s->input;
    const qdp_lap lap =
        qdp_lap_start(batches->timer, QDP_STAGE_UPLOAD, s->stream, s->position, s->rows);
    const qdp_status status = qdp_buffer_to(host, setup->device, setup->dtype,
                                            &(qdp_call){.stream = s->stream}, &s->input, err);
    qdp_lap_stop(batches->timer, &lap);
    if (status == QDP_OK) qdp_buffer_release(host);
    return status;
}

static qdp_status encode(const qdp_setup *setup, qdp_buffer *rows,
                         const qdp_encode_options *options, qdp_buffer **out, qdp_error *err) {
    return setup->measures ? qdp_answer(&setup->question, setup->encoder, rows, options, out, err)
                           : qdp_encode(setup->encoder, rows, options, out, err);
}

static qdp_status scale_and_encode(const qdp_setup *setup, slot *s, qdp_error *err) {
    const qdp_encode_options options = {.call = {.stream = s->stream},
                                        .first_row = s->position,
                                        .origin = setup->origin,
                                        .awaited = true};
    if (setup->scaler) {
        qdp_buffer *unscaled = s->input;
        QDP_TRY(qdp_scaler_apply_in_order(setup->scaler, unscaled, setup->column_order,
                                          &options.call, &s->input, err));
        qdp_buffer_release(unscaled);
    }
    return encode(setup, s->input, &options, &s->states, err);
}

static qdp_status launch(qdp_batches *batches, slot *s, qdp_error *err) {
    QDP_TRY(take_from_chunk(batches, s, err));
    QDP_TRY(upload(batches, s, err));
    const qdp_lap lap =
        qdp_lap_start(batches->timer, QDP_STAGE_ENCODE, s->stream, s->position, s->rows);
    const qdp_status status = scale_and_encode(batches->setup, s, err);
    qdp_lap_stop(batches->timer, &lap);
    return status;
}

static bool wait_for_slot(qdp_batches *batches) {
    qdp_worker *worker = &batches->worker;
    pthread_mutex_lock(&worker->lock);
    while (!worker->stop && batches->launched - batches->released == batches->setup->streams)
        pthread_cond_wait(&worker->changed, &worker->lock);
    pthread_mutex_unlock(&worker->lock);
    return !worker->stop;
}

static void launch_next(qdp_batches *batches, outcome *result) {
    slot *s = slot_of(batches, batches->launched);
    result->error.status = launch(batches, s, &result->error);
    if (result->error.status != QDP_OK) {
        empty_slot(s);
        return;
    }
    batches->chunk_used += s->rows;
    pthread_mutex_lock(&batches->worker.lock);
    batches->launched++;
    qdp_worker_announce(&batches->worker);
}

typedef struct {
    qdp_batches *batches;
    outcome *launch;
    atomic_bool reading, launching;
} overlap;

/* Runs twice. The producer prefers to read, and a thread of the pool to launch. */
static void read_or_launch(void *context, int64_t index, int pool_slot) {
    (void)index;
    overlap *both = context;
    const bool producer = pool_slot == 0;
    if (!producer) qdp_thread_watch(&both->batches->worker.stop);
    if (producer ? !atomic_exchange(&both->reading, true) : atomic_exchange(&both->launching, true))
        read_ahead(both->batches);
    else launch_next(both->batches, both->launch);
    if (!producer) qdp_thread_watch(NULL);
}

/* The next chunk is read during the launch. A launch takes a fifth as long as reading a cached
 * file's chunk, and all the reading threads would otherwise be idle for it. A pipe is left out,
 * since a batch must not wait for input that may be long in coming. */
static bool reads_during_launch(const qdp_batches *batches) {
    const qdp_setup *setup = batches->setup;
    return setup->source && qdp_source_describe(setup->source)->repeatable &&
           qdp_thread_count() > 1 && !batches->has_ahead &&
           batches->chunk.count - batches->chunk_used <= setup->batch;
}

/* Launches one batch, and returns whether there may be more. */
static bool produce(qdp_batches *batches) {
    outcome result = {.can_retry = true};
    if (batches->chunk_used == batches->chunk.count) result = next_chunk(batches);
    if (result.error.status == QDP_OK && batches->chunk.count > 0) {
        if (!wait_for_slot(batches)) return false;
        if (reads_during_launch(batches))
            qdp_parallel_for(2, read_or_launch, &(overlap){.batches = batches, .launch = &result});
        else launch_next(batches, &result);
        if (result.error.status == QDP_OK) return true;
    }
    pthread_mutex_lock(&batches->worker.lock);
    batches->ended = true;
    batches->end = result;
    qdp_worker_announce(&batches->worker);
    return false;
}

static void produce_all(void *context) {
    while (produce(context)) continue;
}

static qdp_status start_producer(qdp_batches *batches, qdp_error *err) {
    batches->ended = false;
    if (!batches->setup->source) return QDP_OK;
    return qdp_worker_start(&batches->worker, "qdp reader", produce_all, batches, err);
}

/* ---- The caller ---- */

static qdp_status start(qdp_batches *batches, int64_t position, qdp_error *err) {
    batches->chunker = (qdp_chunker){.setup = batches->setup, .position = position};
    batches->retried_at = -1;
    batches->slots = calloc((size_t)batches->setup->streams, sizeof(slot));
    if (!batches->slots) return qdp_no_host_memory(err);
    for (int i = 0; i < batches->setup->streams; i++)
        QDP_TRY(qdp_stream_open(batches->setup->device, 0, &batches->slots[i].stream, err));
    return start_producer(batches, err);
}

qdp_status qdp_batches_start(qdp_setup *setup, int64_t position, qdp_stage_timer *timer,
                             qdp_outputs *outputs, qdp_batches **out, qdp_error *err) {
    qdp_batches *batches = malloc(sizeof *batches);
    if (!batches) return qdp_no_host_memory(err);
    *batches = (qdp_batches){.setup = setup, .timer = timer, .outputs = outputs};
    qdp_worker_init(&batches->worker);
    const qdp_status status = start(batches, position, err);
    if (status == QDP_OK) *out = batches;
    else qdp_batches_close(batches);
    return status;
}

qdp_status qdp_batches_open(const qdp_job *job, qdp_batches **out, qdp_error *err) {
    qdp_batches *batches = calloc(1, sizeof *batches);
    if (!batches) return qdp_no_host_memory(err);
    qdp_worker_init(&batches->worker);
    qdp_setup *setup = batches->setup = &batches->own_setup;
    batches->timer = batches->own_timer = qdp_tracing() ? qdp_stage_timer_open() : NULL;
    qdp_status status = qdp_setup_open(setup, job, err);
    if (status == QDP_OK) status = qdp_setup_fit(setup, job, err);
    if (status == QDP_OK) status = start(batches, setup->first, err);
    if (status == QDP_OK) *out = batches;
    else qdp_batches_close(batches);
    return status;
}

qdp_status qdp_batches_synchronize(qdp_batches *batches, qdp_error *err) {
    for (int i = 0; i < batches->setup->streams; i++)
        QDP_TRY(qdp_stream_synchronize(batches->slots[i].stream, err));
    return QDP_OK;
}

/* Restarts a producer that ran out of memory. Every earlier batch has been given out by now, so
 * memory may have come free. If the second try fails too, only a smaller batch can help. */
static qdp_status recover(qdp_batches *batches, qdp_error *err) {
    qdp_setup *setup = batches->setup;
    const bool first_try = batches->retried_at != batches->released;
    const bool shrinks = setup->may_shrink && setup->batch > 1;
    if (batches->end.error.status != QDP_ENOMEM || !batches->end.can_retry ||
        !(first_try || shrinks))
        return qdp_fail_again(err, &batches->end.error);
    qdp_worker_stop(&batches->worker);
    batches->retried_at = batches->released;
    if (first_try) {
        /* This frees the states that wait to be written. The next batch raises any failure. */
        if (batches->outputs) (void)qdp_outputs_flush(batches->outputs, NULL);
        if (setup->hooks.collect) setup->hooks.collect(setup->hooks.context);
        QDP_TRY(qdp_batches_synchronize(batches, err));
    } else {
        setup->batch /= 2;
        setup->direct = false;
    }
    return start_producer(batches, err);
}

static bool has_batch_or_ended(const void *context) {
    const qdp_batches *batches = context;
    return batches->launched > batches->released || batches->ended;
}

/* Gives the next slot, or NULL at the end. */
static qdp_status await_slot(qdp_batches *batches, slot **out, qdp_error *err) {
    const int64_t ahead = qdp_least(CALLBACK_BATCHES, batches->setup->streams);
    for (;;) {
        while (!batches->setup->source && !batches->ended &&
               batches->launched - batches->released < ahead)
            produce(batches);
        QDP_TRY(qdp_worker_await(&batches->worker, has_batch_or_ended, batches, 0, err));
        pthread_mutex_lock(&batches->worker.lock);
        const bool launched = batches->launched > batches->released;
        pthread_mutex_unlock(&batches->worker.lock);
        *out = launched ? slot_of(batches, batches->released) : NULL;
        if (launched || batches->end.error.status == QDP_OK) return QDP_OK;
        QDP_TRY(recover(batches, err));
    }
}

/* An encode numbers its rows consecutively, which gives a shuffled row the wrong number. So the row
 * that `err` names is encoded again, alone and under its number in the source. */
static qdp_status renumber_bad_row(const qdp_setup *setup, const slot *s, qdp_error *err) {
    const int64_t row = err->row - s->position;
    const qdp_encode_options options = {.first_row = s->indices[row], .origin = setup->origin};
    qdp_buffer *input = NULL, *state = NULL;
    QDP_TRY(qdp_buffer_rows(s->input, row, 1, &input, err));
    const qdp_status status = encode(setup, input, &options, &state, err);
    qdp_buffer_release(state);
    qdp_buffer_release(input);
    QDP_TRY(status);
    return qdp_fail(err, QDP_EDATA, "the source held a bad row, and changed while it was read");
}

static qdp_status give_out(qdp_batches *batches, slot *s, qdp_error *err) {
    const qdp_setup *setup = batches->setup;
    const qdp_status status = qdp_buffer_wait(s->states, err);
    if (status == QDP_EDATA && s->indices && err->row >= s->position &&
        err->row < s->position + s->rows)
        return renumber_bad_row(setup, s, err);
    QDP_TRY(status);

    int64_t bad_count = 0;
    if (qdp_encoder_get_config(setup->encoder)->keep_bad_rows)
        QDP_TRY(qdp_buffer_bad_rows(s->states, &s->bad_rows, &bad_count, err));
    for (int64_t i = 0; i < bad_count; i++)
        s->bad_rows[i] = s->indices ? s->indices[s->bad_rows[i]] : s->position + s->bad_rows[i];
    qdp_buffer_release(s->input);
    s->input = NULL;
    batches->current = (qdp_batch){.states = s->states,
                                   .stream = s->stream,
                                   .rows = s->rows,
                                   .first = s->indices ? s->indices[0] : s->position,
                                   .indices = s->indices,
                                   .labels = setup->labelled ? &s->labels : NULL,
                                   .bad_rows = s->bad_rows,
                                   .bad_row_count = bad_count};
    batches->holding = true;
    return QDP_OK;
}

static qdp_status advance(qdp_batches *batches, qdp_error *err) {
    if (batches->holding) {
        empty_slot(slot_of(batches, batches->released));
        batches->holding = false;
        pthread_mutex_lock(&batches->worker.lock);
        batches->released++;
        qdp_worker_announce(&batches->worker);
    }
    QDP_TRY(qdp_check_interrupt(err));
    qdp_stage_timer_collect(batches->timer, false);
    slot *s = NULL;
    QDP_TRY(await_slot(batches, &s, err));
    if (s) return give_out(batches, s, err);
    return batches->setup->source ? qdp_source_check_files(batches->setup->source, err) : QDP_OK;
}

qdp_status qdp_batches_next(qdp_batches *batches, const qdp_batch **batch, qdp_error *err) {
    qdp_error *failure = &batches->failure;
    if (failure->status == QDP_OK) failure->status = advance(batches, failure);
    if (failure->status != QDP_OK) return qdp_fail_again(err, failure);
    *batch = batches->holding ? &batches->current : NULL;
    return QDP_OK;
}

void qdp_batches_close(qdp_batches *batches) {
    if (!batches || qdp_worker_forked(&batches->worker)) return;
    qdp_worker_close(&batches->worker);
    for (int i = 0; batches->slots && i < batches->setup->streams; i++) {
        empty_slot(&batches->slots[i]);
        qdp_stream_release(batches->slots[i].stream);
    }
    qdp_chunk_free(&batches->chunk);
    qdp_chunk_free(&batches->ahead);
    qdp_chunker_close(&batches->chunker);
    qdp_stage_timer_close(batches->own_timer);
    qdp_setup_close(&batches->own_setup);
    free(batches->slots);
    free(batches);
}
