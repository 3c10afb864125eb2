/* The parts of the CPU back end. backend.h describes those that are entries of its table. */
#ifndef QDP_BACKEND_CPU_H
#define QDP_BACKEND_CPU_H

#include "backend/backend.h"

/* The machine's memory, within the limits of the process's cgroup and of all above it. `root` is
 * the folder that holds proc and sys: "" for the real ones. */
qdp_memory_info qdp_system_memory(const char *root);

/* heap.c */
void *qdp_heap_allocate(void *context, size_t bytes);
void qdp_heap_deallocate(void *context, void *memory, size_t bytes);
void qdp_heap_trim(void *context);
qdp_memory_info qdp_heap_info(void *context);

/* queue.c */
qdp_status qdp_queue_drain_all(void *context, qdp_error *err);
qdp_status qdp_queue_open(void *context, int priority, void **out, qdp_error *err);
void qdp_queue_close(void *context, void *handle);
qdp_status qdp_queue_get_state(void *context, void *handle, qdp_queue_state *out, qdp_error *err);
qdp_status qdp_queue_idle(void *context, void *handle, bool *idle, qdp_error *err);
void qdp_queue_drain(void *context, void *handle);
qdp_status qdp_queue_wait(void *context, void *handle, void *opaque, qdp_error *err);
qdp_status qdp_queue_launch(void *context, void *handle, const qdp_kernel *kernel, const void *args,
                            qdp_error *err);
qdp_status qdp_queue_capture_begin(void *context, void *handle, qdp_error *err);
qdp_status qdp_queue_capture_end(void *context, void *handle, void **graph, qdp_error *err);
qdp_status qdp_queue_replay(void *context, void *graph, void *handle, qdp_error *err);
void qdp_queue_graph_close(void *context, void *graph);

qdp_status qdp_cpu_event_open(void *context, bool timing, void **out, qdp_error *err);
qdp_status qdp_cpu_event_record(void *context, void *opaque, void *handle, qdp_error *err);
qdp_status qdp_cpu_event_wait(void *context, void *opaque, double seconds, bool *done,
                              qdp_error *err);
qdp_status qdp_cpu_event_elapsed(void *context, void *start, void *stop, double *ms,
                                 qdp_error *err);

#endif
