#include "io/parallel.h"

#include <string.h>

#include "base/errors.h"
#include "base/threads.h"

typedef struct {
    qdp_task *task;
    void *context;
    _Atomic int64_t first_failed; /* the lowest index so far */
    pthread_mutex_t lock;         /* guards changes to `first_failed`, and the fields below */
    qdp_status status;
    qdp_error *err;
} attempt;

static void run_task(void *context, int64_t index, int slot) {
    (void)slot;
    attempt *a = context;
    qdp_error err;
    const qdp_status status = index < a->first_failed ? a->task(a->context, index, &err) : QDP_OK;
    if (status == QDP_OK) return;
    pthread_mutex_lock(&a->lock);
    if (index < a->first_failed) {
        a->first_failed = index;
        a->status = status;
        qdp_fail_again(a->err, &err);
    }
    pthread_mutex_unlock(&a->lock);
}

qdp_status qdp_parallel_try(int64_t count, qdp_task *task, void *context, qdp_error *err) {
    if (count == 1) return task(context, 0, err);
    attempt a = {task, context, count, PTHREAD_MUTEX_INITIALIZER, QDP_OK, err};
    qdp_parallel_for(count, run_task, &a);
    return a.status;
}

enum { COPIED_PIECE = 256 << 10 };

typedef struct {
    char *to;
    const char *from;
    int64_t size;
} copy;

static void copy_piece(void *context, int64_t index, int slot) {
    (void)slot;
    const copy *c = context;
    const int64_t start = index * COPIED_PIECE;
    memcpy(c->to + start, c->from + start, (size_t)qdp_least(COPIED_PIECE, c->size - start));
}

void qdp_parallel_copy(void *to, const void *from, size_t size) {
    copy c = {to, from, (int64_t)size};
    qdp_parallel_for((c.size + COPIED_PIECE - 1) / COPIED_PIECE, copy_piece, &c);
}
