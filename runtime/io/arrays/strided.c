#include "io/arrays/strided.h"

#include <stdlib.h>
#include <string.h>

/* Reading through a gap of WORTHWHILE_GAP bytes costs about as much as another call to read. */
enum { SCRATCH_BYTES = 256 << 10, WORTHWHILE_GAP = 4096 };

typedef struct {
    qdp_bytes *bytes;
    int ndim;
    int64_t item;
    int64_t from_step[QDP_MAX_DIMS], to_step[QDP_MAX_DIMS]; /* in bytes */
    char *scratch;
} transfer;

static inline void copy_items(char *to, int64_t to_step, const char *from, int64_t from_step,
                              int64_t count, size_t item) {
    for (int64_t i = 0; i < count; i++) memcpy(to + i * to_step, from + i * from_step, item);
}

void qdp_copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                      size_t item_bytes) {
    /* A constant size turns each memcpy into one move. */
    if (item_bytes == 8) copy_items(to, to_step, from, from_step, count, 8);
    else if (item_bytes == 4) copy_items(to, to_step, from, from_step, count, 4);
    else if (item_bytes == 2) copy_items(to, to_step, from, from_step, count, 2);
    else if (item_bytes == 1) copy_items(to, to_step, from, from_step, count, 1);
    else copy_items(to, to_step, from, from_step, count, item_bytes);
}

/* Copies the axes from `axis` to `last`; those after have one element. */
static void copy_box(const transfer *t, const int64_t *dims, int axis, int last, const char *from,
                     char *to) {
    if (axis == last) {
        qdp_copy_strided(to, t->to_step[axis], from, t->from_step[axis], dims[axis],
                         (size_t)t->item);
        return;
    }
    for (int64_t i = 0; i < dims[axis]; i++)
        copy_box(t, dims, axis + 1, last, from + i * t->from_step[axis], to + i * t->to_step[axis]);
}

/* Reads the box at once if it is small and dense, and else halves it along its largest stride. */
static qdp_status read_box(const transfer *t, int64_t *dims, int64_t offset, char *to,
                           qdp_error *err) {
    int64_t span = t->item;
    int widest = -1, last = 0;
    for (int axis = 0; axis < t->ndim; axis++) {
        if (dims[axis] == 1) continue;
        span += (dims[axis] - 1) * t->from_step[axis];
        if (widest < 0 || t->from_step[axis] > t->from_step[widest]) widest = axis;
        last = axis;
    }
    const int64_t size = widest < 0 ? 1 : dims[widest],
                  step = widest < 0 ? 0 : t->from_step[widest];
    const int64_t gap = step - (span - (size - 1) * step);
    if (widest < 0 || (span <= SCRATCH_BYTES && gap <= WORTHWHILE_GAP)) {
        QDP_TRY(qdp_bytes_read_at(t->bytes, offset, t->scratch, (size_t)span, err));
        copy_box(t, dims, 0, last, t->scratch, to);
        return QDP_OK;
    }
    const int64_t half = dims[widest] = size / 2;
    QDP_TRY(read_box(t, dims, offset, to, err));
    dims[widest] = size - half;
    QDP_TRY(read_box(t, dims, offset + half * step, to + half * t->to_step[widest], err));
    dims[widest] = size;
    return QDP_OK;
}

qdp_status qdp_read_strided(qdp_bytes *bytes, int64_t offset, const qdp_shape *shape,
                            const int64_t *strides, size_t item_bytes, void *into, qdp_error *err) {
    transfer t = {.bytes = bytes, .ndim = shape->ndim, .item = (int64_t)item_bytes};
    qdp_shape box = *shape;
    int64_t to_step = t.item;
    for (int axis = box.ndim - 1; axis >= 0; axis--) {
        t.from_step[axis] = strides[axis] * t.item;
        t.to_step[axis] = to_step;
        to_step *= box.dims[axis];
    }
    t.scratch = malloc(SCRATCH_BYTES);
    if (!t.scratch) return qdp_no_host_memory(err);
    const qdp_status status = read_box(&t, box.dims, offset, into, err);
    free(t.scratch);
    return status;
}
