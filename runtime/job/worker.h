/* A pipeline's background thread, with the lock and the condition that it shares with its owner. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "qdp/base.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_bool stop; /* ends the thread's waits, which ignore Ctrl-C: the owner handles that */
    /* The rest is private. */
    void (*body)(void *context);
    void *context;
    pthread_t thread;
    bool running;
    pid_t process;
} qdp_worker;

void qdp_worker_init(qdp_worker *worker);
qdp_status qdp_worker_start(qdp_worker *worker, const char *name, void (*body)(void *),
                            void *context, qdp_error *err);
/* Sets `stop` and waits for the thread, if there is one. The worker may then be started again. */
void qdp_worker_stop(qdp_worker *worker);
void qdp_worker_close(qdp_worker *worker); /* stops it first */
/* Whether this is a child of a fork, which has the worker's memory but not its thread. */
bool qdp_worker_forked(const qdp_worker *worker);

/* Unlocks, and wakes the other side. */
void qdp_worker_announce(qdp_worker *worker);
/* For the owner: waits until `ready`, which runs under the lock. An interrupt ends the wait, but
 * not before the time `patient_until`. */
qdp_status qdp_worker_await(qdp_worker *worker, bool (*ready)(const void *), const void *context,
                            double patient_until, qdp_error *err);
