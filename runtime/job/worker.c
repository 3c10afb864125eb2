#include "job/worker.h"

#include <time.h>
#include <unistd.h>

#include "base/threads.h"

enum { POLL_NANOSECONDS = 20000000, SECOND = 1000000000 };

void qdp_worker_init(qdp_worker *worker) {
    *worker = (qdp_worker){.process = getpid()};
    pthread_mutex_init(&worker->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void *run(void *context) {
    qdp_worker *worker = context;
    qdp_thread_watch(&worker->stop);
    worker->body(worker->context);
    return NULL;
}

qdp_status qdp_worker_start(qdp_worker *worker, const char *name, void (*body)(void *),
                            void *context, qdp_error *err) {
    worker->body = body;
    worker->context = context;
    worker->stop = false;
    worker->running = qdp_thread_start(&worker->thread, name, run, worker);
    return worker->running ? QDP_OK : qdp_fail(err, QDP_ENOMEM, "cannot start a thread");
}

void qdp_worker_stop(qdp_worker *worker) {
    if (!worker->running) return;
    pthread_mutex_lock(&worker->lock);
    worker->stop = true;
    qdp_worker_announce(worker);
    pthread_join(worker->thread, NULL);
    worker->running = false;
}

void qdp_worker_destroy(qdp_worker *worker) {
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->lock);
}

bool qdp_worker_forked(const qdp_worker *worker) { return worker->process != getpid(); }

void qdp_worker_announce(qdp_worker *worker) {
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_broadcast(&worker->changed);
}

static bool wait_briefly(qdp_worker *worker, bool (*ready)(const void *), const void *context) {
    pthread_mutex_lock(&worker->lock);
    bool done = ready(context);
    if (!done) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_nsec += POLL_NANOSECONDS;
        until.tv_sec += until.tv_nsec / SECOND;
        until.tv_nsec %= SECOND;
        pthread_cond_timedwait(&worker->changed, &worker->lock, &until);
        done = ready(context);
    }
    pthread_mutex_unlock(&worker->lock);
    return done;
}

qdp_status qdp_worker_await(qdp_worker *worker, bool (*ready)(const void *), const void *context,
                            double patient_until, qdp_error *err) {
    while (!wait_briefly(worker, ready, context)) {
        if (qdp_worker_forked(worker))
            return qdp_fail(err, QDP_EINVAL, "a pipeline does not survive a fork: start it anew");
        if (qdp_now() >= patient_until) QDP_TRY(qdp_check_interrupt(err));
    }
    return QDP_OK;
}
