/* Kernel-target alignment, from sums over the matrix's rows as they come to the host. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/errors.h"
#include "qdp/measure.h"

enum {
    CHUNK_ENTRIES = 1 << 20,
    LEAST_TO_DOUBT = 10, /* among fewer labels, classes of one row are not suspicious */
};

/* ---- The target ---- */

/* Entry (i, j) is weights[i] * weights[j], negated where the classes differ. */
typedef struct {
    qdp_buffer *matrix;     /* in place of the rest */
    const int64_t *classes; /* NULL for real targets */
    double *weights;
} target;

static int compare_labels(const void *a, const void *b, void *labels) {
    const int64_t x = ((const int64_t *)labels)[*(const int64_t *)a];
    const int64_t y = ((const int64_t *)labels)[*(const int64_t *)b];
    return (x > y) - (x < y);
}

static qdp_status weigh_classes(const qdp_alignment_options *o, target *t, qdp_error *err) {
    int64_t *sorted = malloc((size_t)o->count * sizeof *sorted), class_count = 0;
    if (!sorted) return qdp_no_host_memory(err);
    for (int64_t i = 0; i < o->count; i++) sorted[i] = i;
    qsort_r(sorted, (size_t)o->count, sizeof *sorted, compare_labels, (void *)o->classes);
    for (int64_t first = 0, end = 0; first < o->count; first = end, class_count++) {
        while (end < o->count && o->classes[sorted[first]] == o->classes[sorted[end]]) end++;
        for (int64_t i = first; i < end; i++)
            t->weights[sorted[i]] = o->rescale ? 1 / (double)(end - first) : 1;
    }
    free(sorted);
    t->classes = o->classes;
    if (o->center && class_count == 1)
        return qdp_fail(err, QDP_EINVAL, "centred alignment needs two different labels");
    if (o->values && o->count >= LEAST_TO_DOUBT && 2 * class_count > o->count)
        qdp_warn("alignment: the %" PRId64
                 " labels are whole numbers, so they are taken as %" PRId64
                 " classes; give kind=\"real\" for the targets of a regression, or "
                 "kind=\"classes\" to confirm them",
                 o->count, class_count);
    return QDP_OK;
}

/* A cosine ignores a factor, so the values are divided by the largest, which keeps their fourth
 * powers finite. Centring y y^T is the same as centring y, which loses no digits. */
static qdp_status weigh_values(const qdp_alignment_options *o, target *t, qdp_error *err) {
    if (!o->values)
        return qdp_fail(err, QDP_EINVAL, "alignment needs classes, values or a target matrix");
    double largest = 0, mean = 0;
    bool constant = true;
    for (int64_t i = 0; i < o->count; i++) {
        if (!isfinite(o->values[i]))
            return qdp_with_row(
                err, qdp_fail(err, QDP_EDATA, "label %" PRId64 " is a NaN or an infinity", i + 1),
                i);
        largest = fmax(largest, fabs(o->values[i]));
        constant = constant && o->values[i] == o->values[0];
    }
    if (o->center && constant)
        return qdp_fail(err, QDP_EINVAL, "centred alignment needs two different labels");
    if (largest == 0) return qdp_fail(err, QDP_EINVAL, "alignment needs a label that is not 0");
    for (int64_t i = 0; i < o->count; i++) mean += t->weights[i] = o->values[i] / largest;
    for (int64_t i = 0; o->center && i < o->count; i++) t->weights[i] -= mean / (double)o->count;
    return QDP_OK;
}

static bool has_classes(const qdp_alignment_options *o) {
    if (o->matrix || !o->classes) return false;
    for (int64_t i = 0; o->values && i < o->count; i++)
        if (o->values[i] != trunc(o->values[i])) return false;
    return true;
}

static qdp_status check_target(const qdp_alignment_options *o, int64_t size, qdp_error *err) {
    if (o->matrix) {
        const qdp_shape shape = qdp_buffer_layout(o->matrix)->shape;
        if (shape.ndim != 2 || shape.dims[0] != size || shape.dims[1] != size)
            return qdp_fail(err, QDP_EINVAL,
                            "the matrix has %" PRId64 " rows, so the target must be as many labels "
                            "or a square matrix of that size, not %s",
                            size, qdp_format_shape(shape).text);
    } else if (o->count != size) {
        return qdp_fail(err, QDP_EINVAL,
                        "the matrix has %" PRId64 " rows, but there are %" PRId64 " labels", size,
                        o->count);
    }
    if (!o->rescale || has_classes(o)) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "`rescale` is for classes, but the target is %s",
                    o->matrix ? "a matrix"
                              : "real numbers; give kind=\"classes\" if they are classes");
}

static void write_target_row(const target *t, int64_t row, int64_t size, double *entries) {
    for (int64_t j = 0; j < size; j++) {
        const double entry = t->weights[row] * t->weights[j];
        entries[j] = !t->classes || t->classes[j] == t->classes[row] ? entry : -entry;
    }
}

/* ---- The sums ---- */

/* One of the two matrices, less `shift`. */
typedef struct {
    const char *name;
    double *chunk, *column_sums;
    double shift, total;
} operand;

/* Of two operands: the sum of the products of their entries, and that of their row sums. */
typedef struct {
    double entries, rows;
} products;

typedef struct {
    int64_t size;
    operand k, t;
    products kt, kk, tt;
} sums;

static qdp_status refuse_row(const operand *m, int64_t row, qdp_error *err) {
    qdp_fail(err, QDP_EDATA, "row %" PRId64 " of the %s holds a NaN or an infinity", row + 1,
             m->name);
    return qdp_with_row(err, QDP_EDATA, row);
}

static qdp_status add_row(sums *s, int64_t row, const double *k_row, const double *t_row,
                          qdp_error *err) {
    double kt = 0, kk = 0, tt = 0, k_sum = 0, t_sum = 0;
    for (int64_t j = 0; j < s->size; j++) {
        const double k = k_row[j] - s->k.shift, t = t_row[j] - s->t.shift;
        kt += k * t;
        kk += k * k;
        tt += t * t;
        k_sum += k;
        t_sum += t;
        s->k.column_sums[j] += k;
        s->t.column_sums[j] += t;
    }
    if (!isfinite(kk)) return refuse_row(&s->k, row, err);
    if (!isfinite(tt)) return refuse_row(&s->t, row, err);
    s->kt = (products){s->kt.entries + kt, s->kt.rows + k_sum * t_sum};
    s->kk = (products){s->kk.entries + kk, s->kk.rows + k_sum * k_sum};
    s->tt = (products){s->tt.entries + tt, s->tt.rows + t_sum * t_sum};
    s->k.total += k_sum;
    s->t.total += t_sum;
    return QDP_OK;
}

static qdp_status read_rows(qdp_buffer *matrix, int64_t first, int64_t count, double *into,
                            qdp_error *err) {
    qdp_buffer *rows = NULL, *wide = NULL;
    qdp_status status = qdp_buffer_rows(matrix, first, count, &rows, err);
    if (status == QDP_OK)
        status =
            qdp_buffer_to(rows, qdp_buffer_layout(matrix)->device, QDP_FLOAT64, NULL, &wide, err);
    if (status == QDP_OK) status = qdp_buffer_read(wide, into, err);
    qdp_buffer_release(wide);
    qdp_buffer_release(rows);
    return status;
}

static qdp_status add_rows(sums *s, qdp_buffer *gram, const target *t, int64_t chunk_rows,
                           bool center, qdp_error *err) {
    for (int64_t first = 0; first < s->size; first += chunk_rows) {
        const int64_t count = s->size - first < chunk_rows ? s->size - first : chunk_rows;
        QDP_TRY(qdp_check_interrupt(err));
        QDP_TRY(read_rows(gram, first, count, s->k.chunk, err));
        if (t->matrix) QDP_TRY(read_rows(t->matrix, first, count, s->t.chunk, err));
        /* Centring ignores a constant, so one is taken off first. A nearly flat matrix would
         * otherwise lose its digits. */
        if (center && first == 0) s->k.shift = s->k.chunk[0];
        if (center && first == 0 && t->matrix) s->t.shift = s->t.chunk[0];
        for (int64_t i = 0; i < count; i++) {
            double *t_row = s->t.chunk + (t->matrix ? i * s->size : 0);
            if (!t->matrix) write_target_row(t, first + i, s->size, t_row);
            QDP_TRY(add_row(s, first + i, s->k.chunk + i * s->size, t_row, err));
        }
    }
    return QDP_OK;
}

/* With H the centring matrix, <HAH, HBH> = <A, B> - (rows and columns of A against those of B) / n
 * + sum(A) sum(B) / n^2. */
static double inner_product(const operand *a, const operand *b, products p, int64_t size,
                            bool center) {
    if (!center) return p.entries;
    const double n = (double)size;
    double columns = 0;
    for (int64_t j = 0; j < size; j++) columns += a->column_sums[j] * b->column_sums[j];
    return p.entries + (a->total * b->total / (n * n) - (p.rows + columns) / n);
}

static double cosine(const sums *s, bool center) {
    const double kt = inner_product(&s->k, &s->t, s->kt, s->size, center);
    const double kk = inner_product(&s->k, &s->k, s->kk, s->size, center);
    const double tt = inner_product(&s->t, &s->t, s->tt, s->size, center);
    return kk > 0 && tt > 0 ? fmax(-1, fmin(1, kt / (sqrt(kk) * sqrt(tt)))) : 0;
}

qdp_status qdp_alignment_with(qdp_buffer *gram, const qdp_alignment_options *options, double *out,
                              qdp_error *err) {
    const qdp_shape shape = qdp_buffer_layout(gram)->shape;
    const int64_t size = shape.dims[0];
    if (shape.ndim != 2 || shape.dims[1] != size || size == 0)
        return qdp_fail(err, QDP_EINVAL, "alignment needs a square matrix, not %s",
                        qdp_format_shape(shape).text);
    QDP_TRY(check_target(options, size, err));
    const int64_t chunk_rows = size < CHUNK_ENTRIES / size ? size : CHUNK_ENTRIES / size + 1;
    const int64_t target_rows = options->matrix ? chunk_rows : 1;
    double *memory = calloc((size_t)((3 + chunk_rows + target_rows) * size), sizeof *memory);
    if (!memory) return qdp_no_host_memory(err);
    target t = {options->matrix, .weights = memory};
    sums s = {size, .k = {"matrix", .column_sums = memory + size, .chunk = memory + 3 * size},
              .t = {"target", .column_sums = memory + 2 * size,
                    .chunk = memory + (3 + chunk_rows) * size}};
    qdp_status status = QDP_OK;
    if (has_classes(options)) status = weigh_classes(options, &t, err);
    else if (!t.matrix) status = weigh_values(options, &t, err);
    if (status == QDP_OK) status = add_rows(&s, gram, &t, chunk_rows, options->center, err);
    if (status == QDP_OK) *out = cosine(&s, options->center);
    free(memory);
    return status;
}

qdp_status qdp_alignment(qdp_buffer *gram, const int64_t *labels, int64_t count, bool center,
                         double *out, qdp_error *err) {
    const qdp_alignment_options options = {.classes = labels, .count = count, .center = center};
    return qdp_alignment_with(gram, &options, out, err);
}
