#include "job/worker.h"

#include <unistd.h>

#include "base/threads.h"

static const double POLL_SECONDS = 0.02; /* how soon a wait notices Ctrl-C */

void qdp_worker_init(qdp_worker *worker) {
    *worker = (qdp_worker){.process = getpid()};
    pthread_mutex_init(&worker->lock, NULL);
    qdp_cond_init(&worker->changed);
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

void qdp_worker_close(qdp_worker *worker) {
    qdp_worker_stop(worker);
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
    if (!ready(context))
        qdp_cond_wait_until(&worker->changed, &worker->lock, qdp_now() + POLL_SECONDS);
    const bool done = ready(context);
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
