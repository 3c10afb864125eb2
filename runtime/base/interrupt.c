/* Interruption, and the clock by which waits are timed. */
#include <stdatomic.h>
#include <time.h>

#include "base/threads.h"

static atomic_bool interrupted;
static _Thread_local const atomic_bool *watched;
static bool (*_Atomic interrupt_hook)(void);

void qdp_interrupt(void) { interrupted = true; }
void qdp_interrupt_clear(void) { interrupted = false; }
void qdp_set_interrupt_hook(bool (*should_stop)(void)) { interrupt_hook = should_stop; }

void qdp_thread_watch(const _Atomic bool *stop) { watched = stop; }

qdp_status qdp_check_interrupt(qdp_error *err) {
    if (watched) return *watched ? qdp_fail(err, QDP_EINTERRUPT, "interrupted") : QDP_OK;
    bool (*should_stop)(void) = interrupt_hook;
    if (interrupted || (should_stop && !qdp_on_own_thread() && should_stop()))
        return qdp_fail(err, QDP_EINTERRUPT, "interrupted");
    return QDP_OK;
}

double qdp_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
