/* Kernel-target alignment, from sums over the matrix's rows as they come to the host. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/errors.h"
#include "qdp/measure.h"

enum { CHUNK_ENTRIES = 1 << 20 };

typedef struct {
    int64_t size;
    const int64_t *labels;
    double *target_sums; /* by row, of the target */
    double *column_sums;
    double *chunk;
    /* Sums of products of K and T, and of their row sums. K is the matrix less `shift`, and T is
     * the target. */
    double shift, kt, kk, total, row_kt, row_kk;
} sums;

static int compare_labels(const void *a, const void *b, void *labels) {
    const int64_t x = ((const int64_t *)labels)[*(const int64_t *)a];
    const int64_t y = ((const int64_t *)labels)[*(const int64_t *)b];
    return (x > y) - (x < y);
}

static qdp_status sum_target_rows(sums *s, qdp_error *err) {
    int64_t *sorted = malloc((size_t)s->size * sizeof *sorted);
    if (!sorted) return qdp_no_host_memory(err);
    for (int64_t i = 0; i < s->size; i++) sorted[i] = i;
    qsort_r(sorted, (size_t)s->size, sizeof *sorted, compare_labels, (void *)s->labels);
    for (int64_t first = 0, end = 0; first < s->size; first = end) {
        while (end < s->size && s->labels[sorted[first]] == s->labels[sorted[end]]) end++;
        for (int64_t i = first; i < end; i++)
            s->target_sums[sorted[i]] = (double)(2 * (end - first) - s->size);
    }
    free(sorted);
    return QDP_OK;
}

static qdp_status add_row(sums *s, int64_t row, const double *entries, qdp_error *err) {
    double kt = 0, kk = 0, k = 0;
    for (int64_t j = 0; j < s->size; j++) {
        const double entry = entries[j] - s->shift;
        kt += s->labels[j] == s->labels[row] ? entry : -entry;
        kk += entry * entry;
        k += entry;
        s->column_sums[j] += entry;
    }
    if (!isfinite(kk))
        return qdp_with_row(err,
                            qdp_fail(err, QDP_EDATA,
                                     "row %" PRId64 " of the matrix holds a NaN or an infinity",
                                     row + 1),
                            row);
    s->kt += kt;
    s->kk += kk;
    s->total += k;
    s->row_kt += k * s->target_sums[row];
    s->row_kk += k * k;
    return QDP_OK;
}

static qdp_status read_rows(qdp_buffer *gram, int64_t first, int64_t count, double *into,
                            qdp_error *err) {
    qdp_buffer *rows = NULL, *wide = NULL;
    qdp_status status = qdp_buffer_rows(gram, first, count, &rows, err);
    if (status == QDP_OK)
        status =
            qdp_buffer_to(rows, qdp_buffer_layout(gram)->device, QDP_FLOAT64, NULL, &wide, err);
    if (status == QDP_OK) status = qdp_buffer_read(wide, into, err);
    qdp_buffer_release(wide);
    qdp_buffer_release(rows);
    return status;
}

static qdp_status add_rows(sums *s, qdp_buffer *gram, int64_t chunk_rows, bool center,
                           qdp_error *err) {
    for (int64_t first = 0; first < s->size; first += chunk_rows) {
        const int64_t count = s->size - first < chunk_rows ? s->size - first : chunk_rows;
        QDP_TRY(read_rows(gram, first, count, s->chunk, err));
        /* Centring ignores a constant, so one is taken off first. A nearly flat matrix would
         * otherwise lose its digits. */
        if (center && first == 0) s->shift = s->chunk[0];
        for (int64_t i = 0; i < count; i++)
            QDP_TRY(add_row(s, first + i, s->chunk + i * s->size, err));
    }
    return QDP_OK;
}

/* With H the centring matrix, <HKH, HTH> = <K, T> - (rows and columns of K against those of T) / n
 * + sum(K) sum(T) / n^2. */
static qdp_status cosine(const sums *s, bool center, double *out, qdp_error *err) {
    const double n = (double)s->size;
    double kt = s->kt, kk = s->kk, tt = n * n;
    if (center) {
        double target_total = 0, row_tt = 0, column_kt = 0, column_kk = 0;
        for (int64_t j = 0; j < s->size; j++) {
            target_total += s->target_sums[j];
            row_tt += s->target_sums[j] * s->target_sums[j];
            column_kt += s->column_sums[j] * s->target_sums[j];
            column_kk += s->column_sums[j] * s->column_sums[j];
        }
        if (s->target_sums[0] == n)
            return qdp_fail(err, QDP_EINVAL, "centred alignment needs two different labels");
        kt += s->total * target_total / (n * n) - (s->row_kt + column_kt) / n;
        kk += s->total * s->total / (n * n) - (s->row_kk + column_kk) / n;
        tt += target_total * target_total / (n * n) - 2 * row_tt / n;
    }
    *out = kk > 0 ? kt / sqrt(kk * tt) : 0;
    return QDP_OK;
}

qdp_status qdp_alignment(qdp_buffer *gram, const int64_t *labels, int64_t count, bool center,
                         double *out, qdp_error *err) {
    const qdp_shape shape = qdp_buffer_layout(gram)->shape;
    const int64_t size = shape.dims[0];
    if (shape.ndim != 2 || shape.dims[1] != size || size == 0)
        return qdp_fail(err, QDP_EINVAL, "alignment needs a square matrix, not %s",
                        qdp_format_shape(shape).text);
    if (count != size)
        return qdp_fail(err, QDP_EINVAL,
                        "the matrix has %" PRId64 " rows, but there are %" PRId64 " labels", size,
                        count);
    const int64_t chunk_rows = size < CHUNK_ENTRIES / size ? size : CHUNK_ENTRIES / size + 1;
    sums s = {.size = size,
              .labels = labels,
              .target_sums = calloc((size_t)size, sizeof(double)),
              .column_sums = calloc((size_t)size, sizeof(double)),
              .chunk = calloc((size_t)(chunk_rows * size), sizeof(double))};
    qdp_status status = s.target_sums && s.column_sums && s.chunk ? sum_target_rows(&s, err)
                                                                  : qdp_no_host_memory(err);
    if (status == QDP_OK) status = add_rows(&s, gram, chunk_rows, center, err);
    if (status == QDP_OK) status = cosine(&s, center, out, err);
    free(s.target_sums);
    free(s.column_sums);
    free(s.chunk);
    return status;
}
