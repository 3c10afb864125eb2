/* What the CPU's back end has beside its table, and what it takes from system.c and heap.c. */
#pragma once

#include "backend/backend.h"

/* While this is on, the calling thread itself runs the kernels that it launches on an idle queue,
 * which spares waking the queue's thread and being woken by it. Ctrl-C cannot end such a launch, so
 * it is for brief kernels that the caller would wait for anyway. Returns the previous setting. */
bool qdp_run_kernels_on_caller(bool on);

/* The machine's memory, within the limits of the process's cgroup and of all above it. `root` is
 * the folder that holds proc and sys: "" for the real ones. */
qdp_memory_info qdp_system_memory(const char *root);
void qdp_system_model(char *model, size_t size);

/* These are entries of the table in backend.h. */
void *qdp_heap_allocate(void *context, size_t bytes);
void qdp_heap_deallocate(void *context, void *memory, size_t bytes);
void qdp_heap_trim(void *context);
qdp_memory_info qdp_heap_info(void *context);
uint64_t qdp_heap_spare_bytes(void *context);
