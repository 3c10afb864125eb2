/* Capturing a stream's works into a graph, and freeing the graph. graph_launch.c runs it. */
#include "core/capture.h"

#include <stdlib.h>

static void free_checks(void *first) {
    qdp_lock();
    qdp_checked_results_free_locked(first);
    qdp_unlock();
}

void qdp_graph_adopt(qdp_graph *graph, qdp_use *claims, qdp_checked_result *checks) {
    qdp_lock();
    for (qdp_use *next; claims; claims = next) {
        next = claims->next;
        claims->allocation->captured_writes += claims->write;
        claims->next = graph->claims;
        graph->claims = claims;
    }
    qdp_checked_result **end = &checks;
    while (*end) end = &(*end)->next;
    *end = graph->checks;
    graph->checks_owner->owner = graph->checks = checks;
    qdp_unlock();
}

qdp_status qdp_pass_meta(qdp_stream *stream, qdp_buffer *to, qdp_meta *meta, qdp_buffer *source,
                         qdp_error *err) {
    qdp_buffer_note_write(to);
    QDP_TRY(qdp_buffer_share_meta(to, meta, err));
    if (!stream) return QDP_OK;
    pthread_mutex_lock(&stream->lock);
    qdp_graph *graph = stream->capture;
    qdp_meta_step *step = graph ? malloc(sizeof *step) : NULL;
    if (step) {
        *step = (qdp_meta_step){qdp_buffer_retain(to), qdp_buffer_retain(source),
                                qdp_meta_retain(meta), NULL};
        *graph->steps_end = step;
        graph->steps_end = &step->next;
    }
    pthread_mutex_unlock(&stream->lock);
    return graph && !step ? qdp_no_host_memory(err) : QDP_OK;
}

void qdp_graph_release(qdp_graph *graph) {
    if (!graph) return;
    const qdp_device *device = graph->stream->device;
    if (graph->executable) device->backend->graph_close(device->context, graph->executable);
    for (qdp_use *claim = graph->claims, *next; claim; claim = next) {
        next = claim->next;
        qdp_allocation_release(claim->allocation);
        free(claim);
    }
    for (qdp_meta_step *step = graph->steps, *next; step; step = next) {
        next = step->next;
        qdp_buffer_release(step->to);
        qdp_buffer_release(step->source);
        qdp_meta_release(step->meta);
        free(step);
    }
    qdp_allocation_release(graph->checks_owner);
    qdp_stream_release(graph->stream);
    free(graph);
    qdp_collect();
}

uint64_t qdp_capture_number(qdp_stream *stream) {
    if (!stream) return 0;
    pthread_mutex_lock(&stream->lock);
    const uint64_t number = stream->capture ? stream->capture->number : 0;
    pthread_mutex_unlock(&stream->lock);
    return number;
}

qdp_status qdp_capture_begin(qdp_stream *stream, qdp_error *err) {
    static _Atomic uint64_t captures;
    qdp_device *device = stream->device;
    if (qdp_stream_capturing(stream))
        return qdp_fail(err, QDP_EINVAL, "the stream is already being captured");
    qdp_graph *graph = calloc(1, sizeof *graph);
    if (!graph) return qdp_no_host_memory(err);
    graph->stream = qdp_stream_retain(stream);
    graph->number = ++captures;
    graph->steps_end = &graph->steps;
    qdp_status status =
        qdp_allocation_wrap(device, false, free_checks, NULL, &graph->checks_owner, err);
    pthread_mutex_lock(&stream->lock);
    if (status == QDP_OK)
        status = device->backend->capture_begin(device->context, stream->queue, err);
    if (status == QDP_OK) {
        stream->capture = graph;
        qdp_count_captures(device, 1);
    }
    pthread_mutex_unlock(&stream->lock);
    if (status != QDP_OK) qdp_graph_release(graph);
    return status;
}

static int compare_claims(const void *first, const void *second) {
    const qdp_use *a = *(qdp_use *const *)first, *b = *(qdp_use *const *)second;
    if (a->allocation != b->allocation)
        return (uintptr_t)a->allocation < (uintptr_t)b->allocation ? -1 : 1;
    if (a->write != b->write) return a->write - b->write;
    return (a->region.start > b->region.start) - (a->region.start < b->region.start);
}

/* Widens `claim` to stand for `later` too, if that adds no other bytes. `later` starts no sooner.
 */
static bool absorb(qdp_use *claim, const qdp_use *later) {
    qdp_region *region = &claim->region;
    const qdp_region *more = &later->region;
    if (claim->allocation != later->allocation || claim->write != later->write || !region->solid)
        return false;
    if (qdp_region_contains(region, more)) return true;
    if (region->pitch || more->pitch || !more->solid || more->start > region->end) return false;
    region->end = more->end;
    return true;
}

/* Joins the claims of bytes that touch or overlap, as those of a loop over rows do. Each launch
 * compares every claim with the other uses of its allocation. */
static void join_claims(qdp_graph *graph) {
    size_t count = 0;
    for (const qdp_use *claim = graph->claims; claim; claim = claim->next) count++;
    qdp_use **sorted = count > 1 ? (qdp_use **)calloc(count, sizeof *sorted) : NULL;
    if (!sorted) return;
    for (size_t i = 0; i < count; i++, graph->claims = graph->claims->next)
        sorted[i] = graph->claims;
    qsort((void *)sorted, count, sizeof *sorted, compare_claims);
    for (size_t i = 0; i < count; i++) {
        if (graph->claims && absorb(graph->claims, sorted[i])) {
            qdp_allocation_release(sorted[i]->allocation);
            free(sorted[i]);
        } else {
            sorted[i]->next = graph->claims;
            graph->claims = sorted[i];
        }
    }
    free((void *)sorted);
}

qdp_status qdp_capture_end(qdp_stream *stream, qdp_graph **out, qdp_error *err) {
    qdp_device *device = stream->device;
    pthread_mutex_lock(&stream->lock);
    qdp_graph *graph = stream->capture;
    stream->capture = NULL;
    const qdp_status status =
        graph
            ? device->backend->capture_end(device->context, stream->queue, &graph->executable, err)
            : qdp_fail(err, QDP_EINVAL, "the stream is not being captured by qdp");
    pthread_mutex_unlock(&stream->lock);
    if (!graph) return status;
    qdp_lock();
    for (const qdp_use *claim = graph->claims; claim; claim = claim->next)
        claim->allocation->captured_writes -= claim->write;
    qdp_unlock();
    qdp_count_captures(device, -1);
    join_claims(graph);
    if (status == QDP_OK && out) *out = graph;
    else qdp_graph_release(graph);
    return status;
}
