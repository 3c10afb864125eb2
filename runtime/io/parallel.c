#include "io/parallel.h"

#include <stdatomic.h>
#include <string.h>

#include "base/errors.h"
#include "base/threads.h"

typedef struct {
    qdp_task *task;
    void *context;
    atomic_int status;
    qdp_error *err; /* written by the thread that sets `status` */
} attempt;

static void run_task(void *context, int64_t index, int slot) {
    (void)slot;
    attempt *a = context;
    if (atomic_load_explicit(&a->status, memory_order_relaxed) != QDP_OK) return;
    qdp_error err;
    const qdp_status status = a->task(a->context, index, &err);
    int none = QDP_OK;
    if (status != QDP_OK && atomic_compare_exchange_strong(&a->status, &none, status))
        qdp_fail_again(a->err, &err);
}

qdp_status qdp_parallel_try(int64_t count, qdp_task *task, void *context, qdp_error *err) {
    if (count == 1) return task(context, 0, err);
    attempt a = {.task = task, .context = context, .status = QDP_OK, .err = err};
    qdp_parallel_for(count, run_task, &a);
    return (qdp_status)atomic_load(&a.status);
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
