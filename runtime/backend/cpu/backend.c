/* The CPU as a device. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/cpu/cpu.h"
#include "base/threads.h"

enum { TRANSFER_PIECE = 4 << 20 };

static void read_model(char *model, size_t size) {
    (void)snprintf(model, size, "CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        const char *name = strstr(line, ": ");
        if (!name || strncmp(line, "model name", strlen("model name")) != 0) continue;
        (void)snprintf(model, size, "%.*s", (int)strcspn(name + 2, "\n"), name + 2);
        break;
    }
    (void)fclose(file);
}

static qdp_status open_cpu(int ordinal, qdp_hardware *out, qdp_error *err) {
    (void)ordinal, (void)err;
    const long cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
    *out = (qdp_hardware){.traits = {.ordinal = -1,
                                     .processors = qdp_thread_count(),
                                     .cache_bytes = cache > 0 ? (size_t)cache : 512 << 10}};
    read_model(out->model, sizeof out->model);
    return QDP_OK;
}

static qdp_status allocate(void *context, size_t bytes, void *queue, void **out, qdp_error *err) {
    (void)queue, (void)err;
    *out = qdp_heap_allocate(context, bytes);
    return *out ? QDP_OK : QDP_ENOMEM;
}

static void deallocate(void *context, void *memory, size_t bytes, void *queue) {
    (void)queue;
    qdp_heap_deallocate(context, memory, bytes);
}

typedef struct {
    char *to;
    const char *from;
    size_t bytes;
} transfer_args;

static void transfer_piece(void *context, int64_t piece, int slot) {
    (void)slot;
    const transfer_args *args = context;
    const size_t at = (size_t)piece * TRANSFER_PIECE, left = args->bytes - at;
    memcpy(args->to + at, args->from + at, left < TRANSFER_PIECE ? left : TRANSFER_PIECE);
}

static void run_transfer(const void *packed) {
    transfer_args args = *(const transfer_args *)packed;
    qdp_parallel_for((int64_t)((args.bytes + TRANSFER_PIECE - 1) / TRANSFER_PIECE), transfer_piece,
                     &args);
}

static qdp_status transfer(void *context, void *queue, void *to, const void *from, size_t bytes,
                           qdp_error *err) {
    static const qdp_kernel kernel = {"transfer", sizeof(transfer_args), run_transfer, NULL};
    return qdp_queue_launch(context, queue, &kernel, &(transfer_args){to, from, bytes}, err);
}

const qdp_backend qdp_cpu_backend = {
    .open = open_cpu,
    .drain = qdp_queue_drain_all,
    .allocate = allocate,
    .deallocate = deallocate,
    .host_allocate = qdp_heap_allocate,
    .host_deallocate = qdp_heap_deallocate,
    .trim = qdp_heap_trim,
    .memory_info = qdp_heap_info,
    .queue_open = qdp_queue_open,
    .queue_close = qdp_queue_close,
    .queue_state = qdp_queue_get_state,
    .queue_idle = qdp_queue_idle,
    .queue_drain = qdp_queue_drain,
    .queue_wait = qdp_queue_wait,
    .event_open = qdp_cpu_event_open,
    .event_record = qdp_cpu_event_record,
    .event_wait = qdp_cpu_event_wait,
    .event_elapsed = qdp_cpu_event_elapsed,
    .launch = qdp_queue_launch,
    .transfer = transfer,
    .capture_begin = qdp_queue_capture_begin,
    .capture_end = qdp_queue_capture_end,
    .graph_launch = qdp_queue_replay,
    .graph_close = qdp_queue_graph_close,
};
