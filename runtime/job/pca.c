/* Rows are added to the scatter matrix a block at a time, each block about its own mean, so that
 * nothing cancels. Data with fewer rows than columns is held whole, and its components come from
 * the smaller matrix of the rows' inner products. */
#include "job/pca.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#include "kernels/cpu/lapack.h"

enum { BLOCK_VALUES = 1 << 17, LEAST_BLOCK_ROWS = 256 };

static const double ONE = 1, ZERO = 0;

qdp_status qdp_pca_check(int64_t rows, int64_t width, int64_t components, qdp_error *err) {
    if (components > width || (rows >= 0 && components > rows))
        return qdp_fail(err, QDP_EINVAL,
                        "`components` is %" PRId64 ", but there are only %" PRId64 " %s",
                        components, components > width ? width : rows,
                        components > width ? "columns" : "rows of finite values");
    if (width > INT32_MAX || (width > QDP_MOST_PCA_SIZE && rows > QDP_MOST_PCA_SIZE))
        return qdp_fail(err, QDP_EINVAL,
                        "PCA takes at most %d columns or at most %d rows, and there are more of "
                        "both: fit it on %d of the rows",
                        QDP_MOST_PCA_SIZE, QDP_MOST_PCA_SIZE, QDP_MOST_PCA_SIZE);
    return QDP_OK;
}

static double *new_doubles(int64_t count) { return calloc((size_t)count, sizeof(double)); }

/* Subtracts their mean from the held rows, and leaves it in the spare row. */
static double *centre_held(qdp_pca *pca) {
    const int64_t width = pca->width, rows = pca->held_rows;
    double *restrict mean = memset(pca->held + rows * width, 0, (size_t)width * sizeof *mean);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < width; i++) mean[i] += pca->held[row * width + i];
    for (int64_t i = 0; i < width; i++) mean[i] /= (double)rows;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < width; i++) pca->held[row * width + i] -= mean[i];
    return mean;
}

/* The update of Chan, Golub and LeVeque: the gap between the two means counts as one more row. */
static qdp_status scatter_held(qdp_pca *pca, qdp_error *err) {
    if (!pca->scatter) pca->scatter = new_doubles(pca->width * pca->width);
    if (!pca->scatter) return qdp_no_host_memory(err);
    const double share = (double)pca->held_rows / (double)(pca->held_rows + pca->scattered_rows);
    const double weight = sqrt(share * (double)pca->scattered_rows);
    double *gap = centre_held(pca);
    for (int64_t i = 0; i < pca->width; i++) {
        const double step = gap[i] - pca->mean[i];
        pca->mean[i] += share * step;
        gap[i] = weight * step;
    }
    const int n = (int)pca->width, k = (int)pca->held_rows + 1;
    qdp_lapack.dsyrk("L", "N", &n, &k, &ONE, pca->held, &n, &ONE, pca->scatter, &n, 1, 1);
    pca->scattered_rows += pca->held_rows;
    pca->held_rows = 0;
    return QDP_OK;
}

static qdp_status make_room(qdp_pca *pca, qdp_error *err) {
    const int64_t block = qdp_most(BLOCK_VALUES / pca->width, LEAST_BLOCK_ROWS);
    if (pca->held_rows >= (pca->scatter ? block : qdp_most(block, pca->width)))
        return scatter_held(pca, err);
    if (pca->held_rows < pca->room) return QDP_OK;
    const int64_t room = 2 * pca->room + 1;
    double *grown = realloc(pca->held, (size_t)((room + 1) * pca->width) * sizeof *grown);
    if (!grown) return qdp_no_host_memory(err);
    pca->held = grown;
    pca->room = room;
    return QDP_OK;
}

qdp_status qdp_pca_add(qdp_pca *pca, const qdp_rows *rows, qdp_error *err) {
    const int64_t width = pca->width;
    QDP_TRY(qdp_lapack_load(err));
    if (!pca->mean) pca->mean = new_doubles(width);
    if (!pca->origin) pca->origin = new_doubles(width);
    if (!pca->mean || !pca->origin) return qdp_no_host_memory(err);
    for (int64_t row = 0; row < rows->rows; row++) {
        QDP_TRY(make_room(pca, err));
        double *values = pca->held + pca->held_rows * width;
        bool finite = true;
        for (int64_t i = 0; i < width; i++) {
            values[i] = qdp_feature(rows, row, i);
            finite &= isfinite(values[i]);
        }
        if (!finite) continue;
        if (pca->held_rows + pca->scattered_rows == 0)
            memcpy(pca->origin, values, (size_t)width * sizeof *values);
        for (int64_t i = 0; i < width; i++) values[i] -= pca->origin[i];
        if (++pca->held_rows > QDP_MOST_PCA_SIZE)
            QDP_TRY(qdp_pca_check(pca->held_rows, width, 1, err));
    }
    return QDP_OK;
}

/* The largest eigenvalues, rising, and their vectors. `values` has room for all n. */
static qdp_status largest_eigenpairs(double *matrix, int n, int count, double *values,
                                     double *vectors, qdp_error *err) {
    const int first = n - count + 1, numbers = 70 * n, integers = 10 * n;
    double *work = new_doubles(numbers);
    int *integer_work = calloc((size_t)integers + 2 * (size_t)n, sizeof *integer_work);
    int found = 0, info = 0;
    const bool has_memory = work && integer_work;
    if (has_memory)
        qdp_lapack.dsyevr("V", "I", "L", &n, matrix, &n, &ZERO, &ZERO, &first, &n, &ZERO, &found,
                          values, vectors, &n, integer_work + integers, work, &numbers,
                          integer_work, &integers, &info, 1, 1, 1);
    free(work);
    free(integer_work);
    if (!has_memory) return qdp_no_host_memory(err);
    return info == 0 && found == count
               ? QDP_OK
               : qdp_fail(err, QDP_EDATA, "the principal components did not converge");
}

/* Scales an axis to length 1, with its largest entry positive as in scikit-learn. */
static void normalise(double *axis, int64_t width) {
    double largest = 0, squares = 0;
    for (int64_t i = 0; i < width; i++)
        if (fabs(axis[i]) > fabs(largest) * (1 + 1e-9)) largest = axis[i];
    for (int64_t i = 0; i < width; i++) squares += axis[i] / largest * (axis[i] / largest);
    for (int64_t i = 0; i < width; i++) axis[i] = axis[i] / largest / sqrt(squares);
}

/* `matrix` is the scatter, or the inner products of the held rows. */
static qdp_status find_components(qdp_pca *pca, double *matrix, int n, double *values,
                                  double *vectors, qdp_error *err) {
    const int count = (int)pca->components, width = (int)pca->width, one = 1;
    double total = 0;
    /* NOLINTNEXTLINE(*.ArrayBound): the matrix is n by n */
    for (int64_t i = 0; i < n; i++) total += matrix[i * n + i];
    if (!isfinite(total))
        return qdp_fail(err, QDP_EDATA, "the values are too large for PCA: their squares overflow");
    if (total == 0)
        return qdp_fail(err, QDP_EDATA, "all rows are equal, so they have no principal components");
    QDP_TRY(largest_eigenpairs(matrix, n, count, values, vectors, err));
    for (int k = 0; k < count; k++) {
        /* NOLINTNEXTLINE(*.ArrayBound): there are `count` values */
        const double value = values[count - 1 - k],
                     *vector = vectors + (int64_t)(count - 1 - k) * n;
        /* Such a direction is rounding noise, which a range would stretch into a feature. */
        if (value <= values[count - 1] * n * DBL_EPSILON) {
            qdp_warn(
                "the data varies in only %d of the %d directions that `components` asks for, so "
                "the other components are zero",
                k, count);
            break;
        }
        double *axis = pca->axes + k * pca->width;
        if (pca->scatter) memcpy(axis, vector, (size_t)n * sizeof *axis);
        else
            qdp_lapack.gemm[1]("N", "N", &width, &one, &n, &ONE, pca->held, &width, vector, &n,
                               &ZERO, axis, &width, 1, 1);
        normalise(axis, width);
        pca->variance[k] = value / (double)(pca->held_rows + pca->scattered_rows - 1);
        pca->variance_ratio[k] = value / total;
    }
    return QDP_OK;
}

qdp_status qdp_pca_finish(qdp_pca *pca, qdp_error *err) {
    const int64_t count = pca->components;
    QDP_TRY(qdp_pca_check(pca->held_rows + pca->scattered_rows, pca->width, count, err));
    if (pca->held_rows && (pca->scatter || pca->held_rows >= pca->width))
        QDP_TRY(scatter_held(pca, err));
    const int width = (int)pca->width, n = pca->scatter ? width : (int)pca->held_rows;
    double *products = pca->scatter ? NULL : new_doubles((int64_t)n * n);
    double *values = new_doubles(n * (count + 1));
    pca->axes = new_doubles(count * width);
    pca->variance = new_doubles(count);
    pca->variance_ratio = new_doubles(count);
    qdp_status status = QDP_OK;
    if (!(products || pca->scatter) || !values || !pca->axes || !pca->variance ||
        !pca->variance_ratio) {
        status = qdp_no_host_memory(err);
    } else if (products) {
        memcpy(pca->mean, centre_held(pca), (size_t)width * sizeof(double));
        qdp_lapack.dsyrk("L", "T", &n, &width, &ONE, pca->held, &width, &ZERO, products, &n, 1, 1);
    }
    if (status == QDP_OK)
        status =
            find_components(pca, products ? products : pca->scatter, n, values, values + n, err);
    for (int i = 0; i < width; i++) pca->mean[i] += pca->origin[i];
    free(products);
    free(values);
    return status;
}

void qdp_pca_free(qdp_pca *pca) {
    double *const arrays[] = {pca->mean,   pca->axes, pca->variance, pca->variance_ratio,
                              pca->origin, pca->held, pca->scatter};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
}
