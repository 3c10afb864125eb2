/* A GPU's back end in a forked child. It refuses all work, and frees nothing of the parent's. */
#include "backend/backend.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

static qdp_status refuse(qdp_error *err) {
    return qdp_fail(err, QDP_EDEVICE,
                    "a GPU cannot be used in a process that was forked after its parent used it: "
                    "use the CPU here, or start the process by spawning it");
}

/* With 0, the default device would silently become the CPU. With 1 it is an error. */
static int count(qdp_error *why) { return 1; }
static qdp_status open_gpu(int ordinal, qdp_hardware *out, qdp_error *err) { return refuse(err); }
static qdp_status drain(void *context, qdp_error *err) { return refuse(err); }
static qdp_status allocate(void *context, size_t bytes, void *queue, void **out, qdp_error *err) {
    return refuse(err);
}
static qdp_status queue_open(void *context, int priority, void **out, qdp_error *err) {
    return refuse(err);
}
static qdp_status queue_state(void *context, void *queue, qdp_queue_state *out, qdp_error *err) {
    return refuse(err);
}
static qdp_status queue_idle(void *context, void *queue, bool *idle, qdp_error *err) {
    return refuse(err);
}
static qdp_status event_open(void *context, bool timing, void **out, qdp_error *err) {
    return refuse(err);
}
static qdp_status event_wait(void *context, void *event, double seconds, bool *done,
                             qdp_error *err) {
    return refuse(err);
}
static qdp_status event_elapsed(void *context, void *start, void *stop, double *ms,
                                qdp_error *err) {
    return refuse(err);
}
static qdp_status launch(void *context, void *queue, const qdp_kernel *kernel, const void *args,
                         qdp_error *err) {
    return refuse(err);
}
static qdp_status transfer(void *context, void *queue, void *to, const void *from, size_t bytes,
                           qdp_error *err) {
    return refuse(err);
}
static qdp_status capture_begin(void *context, void *queue, qdp_error *err) { return refuse(err); }
static qdp_status capture_end(void *context, void *queue, void **graph, qdp_error *err) {
    return refuse(err);
}
static qdp_status refuse_pair(void *context, void *first, void *second, qdp_error *err) {
    return refuse(err);
}

static void deallocate(void *context, void *memory, size_t bytes, void *queue) {}
static void *host_allocate(void *context, size_t bytes) { return NULL; }
static void host_deallocate(void *context, void *memory, size_t bytes) {}
static void trim(void *context) {}
static qdp_memory_info memory_info(void *context) { return (qdp_memory_info){0}; }
static void leave_alone(void *context, void *handle) {}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */

const qdp_backend qdp_forked_backend = {
    .count = count,
    .open = open_gpu,
    .drain = drain,
    .allocate = allocate,
    .deallocate = deallocate,
    .host_allocate = host_allocate,
    .host_deallocate = host_deallocate,
    .trim = trim,
    .memory_info = memory_info,
    .queue_open = queue_open,
    .queue_close = leave_alone,
    .queue_state = queue_state,
    .queue_idle = queue_idle,
    .queue_drain = leave_alone,
    .queue_wait = refuse_pair,
    .event_open = event_open,
    .event_record = refuse_pair,
    .event_wait = event_wait,
    .event_elapsed = event_elapsed,
    .launch = launch,
    .transfer = transfer,
    .capture_begin = capture_begin,
    .capture_end = capture_end,
    .graph_launch = refuse_pair,
    .graph_close = leave_alone,
};
