/* Linear systems and eigenvalues. Like NumPy, both work on copies in double precision. */
#include <limits.h>

#include "array/inputs.h"
#include "kernels/cpu/lapack.h"
#include "kernels/solver_checks.h"

static qdp_status check_square(const char *name, const qdp_buffer *a, qdp_error *err) {
    const qdp_shape shape = a->layout.shape;
    if (shape.ndim != 2 || shape.dims[0] != shape.dims[1])
        return qdp_fail(err, QDP_EINVAL, "%s needs a square matrix, not shape %s", name,
                        qdp_format_shape(shape).text);
    if (shape.dims[0] <= QDP_MOST_SOLVER_ROWS) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "%s takes a matrix of at most %d rows, not shape %s", name,
                    QDP_MOST_SOLVER_ROWS, qdp_format_shape(shape).text);
}

static qdp_status prepare(qdp_work *work, qdp_error *err) {
    if (!qdp_is_gpu(work->device)) return qdp_lapack_load(err);
    if (!qdp_work_is_captured(work)) return QDP_OK;
    return qdp_fail(
        err, QDP_EINVAL,
        "cuSOLVER cannot be captured in a graph: call solve and eigh outside the capture");
}

/* Copies a matrix or a vector into column-major scratch, which has `spare` more columns. */
static qdp_status copy_by_columns(qdp_work *work, const qdp_layout *from, bool is_complex,
                                  int64_t spare, qdp_layout *out, qdp_error *err) {
    const int64_t rows = from->shape.dims[0],
                  columns = from->shape.ndim > 1 ? from->shape.dims[1] : 1;
    QDP_TRY(qdp_array_scratch(work, is_complex ? QDP_COMPLEX128 : QDP_FLOAT64,
                              (qdp_shape){2, {columns + spare, rows}}, out, err));
    out->shape = from->shape;
    out->strides[0] = 1;
    out->strides[1] = rows;
    return qdp_work_copy(work, out, from, NULL, err);
}

static double entries_of(const qdp_solver_args *solver) {
    return (double)solver->n * ((double)solver->n + solver->columns);
}

static qdp_status call_library(qdp_work *work, qdp_solver_args solver, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(solver, qdp_solver_args);
    static const qdp_kernel query = QDP_GPU_KERNEL(solver_workspace, qdp_solver_workspace_args);
    const qdp_solver_workspace_args asked = {solver, &solver.workspace_bytes};
    if (qdp_is_gpu(work->device)) QDP_TRY(qdp_work_launch(work, &query, &asked, err));
    else solver.workspace_bytes = qdp_cpu_solver_workspace(&solver);
    QDP_TRY(qdp_work_scratch(work, solver.workspace_bytes, &solver.workspace, err));
    return qdp_work_launch_sized(work, &kernel, &solver, entries_of(&solver) * solver.n, err);
}

/* Runs the library between its checks, whose faults are raised as bad rows of `result` are. */
static qdp_status run_checked(qdp_work *work, qdp_solver_args solver, qdp_buffer *result,
                              qdp_error *err) {
    static const qdp_kernel checks = QDP_KERNEL(solver_checks, qdp_solver_checks_args);
    enum { FLAG_DOUBLES = 4 }; /* hold three faults and two codes */
    const int64_t n = solver.n;
    qdp_layout memory;
    QDP_TRY(
        qdp_array_scratch(work, QDP_FLOAT64, (qdp_shape){1, {3 * n + FLAG_DOUBLES}}, &memory, err));
    QDP_TRY(qdp_array_fill(work, &memory, 0, err));
    double *sizes = memory.data;
    solver.pivots = (int *)memory.data + 4 * n; /* after two lists of doubles */
    int *flags = solver.pivots + 2 * n;
    solver.info = flags + 4;
    qdp_solver_checks_args args = {QDP_CHECK_ROWS, solver, sizes, sizes + n, .faults = flags};
    QDP_TRY(qdp_work_report(work, result, (qdp_checked_rows){.rows = n}, &args.report, err));
    for (int step = QDP_CHECK_ROWS; step <= QDP_FINISH_COLUMNS; step++) {
        args.step = (qdp_solver_step)step;
        if (step == QDP_CHECK_SOLUTION) QDP_TRY(call_library(work, solver, err));
        QDP_TRY(qdp_work_launch_sized(work, &checks, &args, entries_of(&solver), err));
    }
    return QDP_OK;
}

static qdp_status solve(qdp_work *work, qdp_buffer *a, qdp_buffer *b, const qdp_call *call,
                        qdp_buffer **result, qdp_error *err) {
    const qdp_dtype dtype = qdp_working_dtype(a, b);
    qdp_layout given_a, given_b, out, matrix, sides;
    QDP_TRY(prepare(work, err));
    QDP_TRY(qdp_array_input(work, a, &given_a, err));
    QDP_TRY(qdp_array_input(work, b, &given_b, err));
    QDP_TRY(qdp_array_output(work, call, dtype, given_b.shape, result, &out, err));
    if (!qdp_buffer_count(b)) return QDP_OK;
    qdp_solver_args solver = {.is_complex = qdp_dtype_is_complex(dtype),
                              .n = (int)given_a.shape.dims[0]};
    QDP_TRY(copy_by_columns(work, &given_a, solver.is_complex, 0, &matrix, err));
    QDP_TRY(copy_by_columns(work, &given_b, solver.is_complex, QDP_PROBES, &sides, err));
    solver.columns = (int)(qdp_buffer_count(b) / solver.n) + QDP_PROBES;
    solver.a = matrix.data;
    solver.b = sides.data;
    QDP_TRY(run_checked(work, solver, *result, err));
    return qdp_work_copy(work, &out, &sides, NULL, err);
}

qdp_status qdp_solve(qdp_buffer *a, qdp_buffer *b, const qdp_call *call, qdp_buffer **out,
                     qdp_error *err) {
    QDP_TRY(check_square("solve", a, err));
    const qdp_shape sides = b->layout.shape;
    if (sides.ndim > 2 || sides.dims[0] != a->layout.shape.dims[0] ||
        sides.dims[sides.ndim - 1] > INT_MAX - QDP_PROBES)
        return qdp_fail(err, QDP_EINVAL,
                        "a matrix of shape %s needs a right-hand side with as many rows, as a "
                        "vector or a matrix, not shape %s",
                        qdp_format_shape(a->layout.shape).text, qdp_format_shape(sides).text);
    qdp_work work;
    QDP_TRY(qdp_array_begin(&work, call, a, b, err));
    qdp_buffer *result = NULL;
    return qdp_work_finish(&work, solve(&work, a, b, call, &result, err), &result, out, err);
}

static qdp_status decompose(qdp_work *work, qdp_buffer *a, qdp_buffer **values,
                            qdp_buffer **vectors, qdp_error *err) {
    const qdp_dtype dtype = qdp_working_dtype(a, NULL);
    const qdp_shape list = {1, {a->layout.shape.dims[0]}};
    qdp_layout given, out_values, out_vectors, matrix, found;
    QDP_TRY(prepare(work, err));
    QDP_TRY(qdp_array_input(work, a, &given, err));
    QDP_TRY(qdp_array_output(work, NULL, qdp_part_dtype(dtype), list, values, &out_values, err));
    QDP_TRY(qdp_array_output(work, NULL, dtype, given.shape, vectors, &out_vectors, err));
    if (!qdp_buffer_count(a)) return QDP_OK;
    qdp_solver_args solver = {.is_complex = qdp_dtype_is_complex(dtype), .n = (int)list.dims[0]};
    QDP_TRY(copy_by_columns(work, &given, solver.is_complex, 0, &matrix, err));
    QDP_TRY(qdp_array_scratch(work, QDP_FLOAT64, list, &found, err));
    solver.a = matrix.data;
    solver.values = found.data;
    QDP_TRY(run_checked(work, solver, *values, err));
    QDP_TRY(qdp_work_copy(work, &out_values, &found, NULL, err));
    return qdp_work_copy(work, &out_vectors, &matrix, NULL, err);
}

qdp_status qdp_eigh(qdp_buffer *a, qdp_stream *stream, qdp_buffer **values, qdp_buffer **vectors,
                    qdp_error *err) {
    QDP_TRY(check_square("eigh", a, err));
    qdp_work work;
    QDP_TRY(qdp_array_begin(&work, &(qdp_call){stream, NULL}, a, NULL, err));
    qdp_buffer *found_values = NULL, *found_vectors = NULL;
    qdp_status status = decompose(&work, a, &found_values, &found_vectors, err);
    status = qdp_work_finish(&work, status, &found_values, values, err);
    if (status == QDP_OK) *vectors = found_vectors;
    else qdp_buffer_release(found_vectors);
    return status;
}
