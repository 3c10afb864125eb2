/* The process's pool of worker threads, which starts on first use and again after a fork, and what
 * qdp's other threads have in common. */
#pragma once

#include <pthread.h>

#include "base/common.h"

QDP_BEGIN_C

/* $QDP_THREADS, else the CPUs that the process may run on. Fewer where `ulimit -v` is tight. */
int qdp_thread_count(void);

/* Calls body(context, i, slot) for each i in [0, count), and returns when all have. The caller
 * takes part, so calls may nest or come from several threads. `slot` is below qdp_thread_count()
 * and differs between the threads of one call: it indexes per-thread scratch. */
typedef void qdp_parallel_body(void *context, int64_t index, int slot);
void qdp_parallel_for(int64_t count, qdp_parallel_body *body, void *context);

/* Starts one of qdp's own threads: it takes no signals, and runs no hook or foreign deleter. */
bool qdp_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *context);
bool qdp_on_own_thread(void);

/* A condition whose timed waits use qdp_now's clock. The wait returns false if `time` has come. */
void qdp_cond_init(pthread_cond_t *condition);
bool qdp_cond_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double time);

#ifndef __cplusplus
/* From here on, this thread's waits end when *stop is set, and no longer on Ctrl-C. */
void qdp_thread_watch(const _Atomic bool *stop);
#endif

/* Mark the functions that register a lock's fork handlers. Handlers lock in the reverse order of
 * their registration, so a lock that is held while others are taken registers after them. */
#define QDP_GUARD_INNER_LOCK __attribute__((constructor(101)))
#define QDP_GUARD_OUTER_LOCK __attribute__((constructor(102)))

QDP_END_C
