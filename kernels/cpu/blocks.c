/* A block's items are a few rectangles of the view's two fastest axes. Each pair of dtypes has its
 * own loops over a rectangle. */
#include "kernels/cpu/blocks.h"

#include "base/simd.h"

typedef struct {
    void *data;
    qdp_dtype dtype;
    int64_t step, pitch; /* the strides of a column and of a row */
} side;

QDP_INLINE void move_item(void *restrict to, qdp_dtype target, int64_t i, const void *restrict from,
                          qdp_dtype source, int64_t j) {
    qdp_store(to, target, i, qdp_load_real(from, source, j), qdp_load_imag(from, source, j));
}

QDP_INLINE void move_as(side to, qdp_dtype target, side from, qdp_dtype source, int64_t rows,
                        int64_t columns) {
    for (int64_t row = 0; row < rows; row++) {
        const int64_t i = row * to.pitch, j = row * from.pitch;
        if (to.step == 1 && from.step == 1) {
#pragma GCC ivdep
            for (int64_t k = 0; k < columns; k++)
                move_item(to.data, target, i + k, from.data, source, j + k);
        } else if (to.step == 1 && from.step == 0) {
            const double re = qdp_load_real(from.data, source, j);
            const double im = qdp_load_imag(from.data, source, j);
            for (int64_t k = 0; k < columns; k++) qdp_store(to.data, target, i + k, re, im);
        } else {
#pragma GCC unroll 4
            for (int64_t k = 0; k < columns; k++)
                move_item(to.data, target, i + k * to.step, from.data, source, j + k * from.step);
        }
    }
}

QDP_INLINE void move_to(side to, qdp_dtype target, side from, int64_t rows, int64_t columns) {
#define FROM(source)                                                                               \
    case source: move_as(to, target, from, source, rows, columns); break
    switch (from.dtype) {
        FROM(QDP_UINT8);
        FROM(QDP_INT32);
        FROM(QDP_INT64);
        FROM(QDP_FLOAT32);
        FROM(QDP_FLOAT64);
        FROM(QDP_COMPLEX64);
        FROM(QDP_COMPLEX128);
    default: move_as(to, target, from, from.dtype, rows, columns);
    }
#undef FROM
}

QDP_INLINE void move_body(side to, side from, int64_t rows, int64_t columns) {
    switch (to.dtype) {
    case QDP_FLOAT32: move_to(to, QDP_FLOAT32, from, rows, columns); break;
    case QDP_FLOAT64: move_to(to, QDP_FLOAT64, from, rows, columns); break;
    case QDP_COMPLEX64: move_to(to, QDP_COMPLEX64, from, rows, columns); break;
    default: move_to(to, QDP_COMPLEX128, from, rows, columns);
    }
}
QDP_VECTORISED(move, (side to, side from, int64_t rows, int64_t columns), (to, from, rows, columns))

static side transposed(side given) {
    return (side){given.data, given.dtype, given.pitch, given.step};
}

static void move_block(void *block, qdp_dtype dtype, const qdp_walk *walk, uint32_t first,
                       uint32_t count, bool gathers) {
    enum { SHORT_ROW = 8 };
    const qdp_walk_axis *fast = &walk->axis[0], *slow = &walk->axis[walk->axes > 1];
    const int64_t view_size = (int64_t)qdp_dtype_size(walk->dtype);
    for (uint32_t done = 0; done < count;) {
        const uint32_t item = first + done, left = count - done;
        const uint32_t row = qdp_walk_quotient(fast, item), column = item - row * fast->length;
        int64_t columns = qdp_least(fast->length - column, left), rows = 1;
        if (columns == fast->length && walk->axes > 1)
            rows = qdp_least(qdp_walk_quotient(fast, left),
                             slow->length - (row - qdp_walk_quotient(slow, row) * slow->length));
        side view = {(char *)walk->data + qdp_walk_offset(walk, 0, item) * view_size, walk->dtype,
                     fast->stride, slow->stride};
        side compact = {(char *)block + done * qdp_dtype_size(dtype), dtype, 1, columns};
        done += (uint32_t)(rows * columns);
        if (columns < SHORT_ROW && columns < rows) {
            const int64_t longer = rows;
            view = transposed(view), compact = transposed(compact);
            rows = columns, columns = longer;
        }
        if (gathers) move(compact, view, rows, columns);
        else move(view, compact, rows, columns);
    }
}

void qdp_gather_block(void *block, qdp_dtype dtype, const qdp_walk *walk, uint32_t first,
                      uint32_t count) {
    move_block(block, dtype, walk, first, count, true);
}

void qdp_scatter_block(const qdp_walk *walk, uint32_t first, uint32_t count, const void *block) {
    move_block((void *)block, walk->dtype, walk, first, count, false);
}
