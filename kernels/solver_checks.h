/* The steps around a solver, which keep it from giving a wrong answer in silence. They run on the
 * device, so a call on a stream need not wait for them. Each has one item for a row or a column.
 *
 * A library reports a singular matrix only if a pivot is exactly zero, which rounding makes rare.
 * So two random right-hand sides are solved with the user's. How much they grow estimates the norm
 * of the inverse, once the rows and then the columns are scaled to a largest entry of 1. */
#pragma once

#include "kernels/random.h"
#include "kernels/solver.h"

QDP_BEGIN_C

enum { QDP_PROBES = 2 };

typedef enum {
    QDP_CHECK_ROWS,     /* finds values that are not finite, and writes the probes */
    QDP_CHECK_COLUMNS,  /* scales the columns, or for eigenvalues checks the symmetry */
    QDP_CHECK_SOLUTION, /* after the library */
    QDP_FINISH_COLUMNS, /* fixes each eigenvector's phase, or after a fault writes NaN */
} qdp_solver_step;

typedef struct {
    qdp_solver_step step;
    qdp_solver_args solver;         /* the last QDP_PROBES columns of `b` are the probes */
    double *row_size, *column_size; /* n of each */
    int *faults;                    /* whether each of the first three steps has found one */
    qdp_row_report report;
} qdp_solver_checks_args;

QDP_DECLARE_KERNEL(solver_checks);

QDP_SHARED double *qdp_matrix_entry(const qdp_solver_args *solver, void *matrix, int64_t row,
                                    int64_t column) {
    return (double *)matrix + ((column * solver->n + row) << solver->is_complex);
}

/* The larger part's magnitude, which serves as a norm here. It is NaN if either part is. */
QDP_SHARED double qdp_entry_size(const qdp_solver_args *solver, const double *entry) {
    const double re = fabs(entry[0]), im = fabs(entry[solver->is_complex]);
    return re > im || re != re ? re : im;
}

QDP_SHARED void qdp_set_entry(const qdp_solver_args *solver, double *entry, double re, double im) {
    entry[solver->is_complex] = im;
    entry[0] = re;
}

QDP_SHARED void qdp_solver_fault(const qdp_solver_checks_args *args, int64_t row,
                                 qdp_row_fault fault) {
#ifdef __CUDA_ARCH__
    atomicOr(&args->faults[args->step], 1);
#else
    __atomic_store_n(&args->faults[args->step], 1, __ATOMIC_RELAXED);
#endif
    qdp_report_row(&args->report, row, fault);
}

/* Gives the largest size in a row. A library may never return from a value that is not finite, so
 * such a value becomes 0. */
QDP_SHARED double qdp_check_row(const qdp_solver_checks_args *args, void *matrix, int64_t row,
                                int64_t columns, qdp_row_fault fault) {
    double largest = 0;
    bool finite = true;
    for (int64_t column = 0; column < columns; column++) {
        double *entry = qdp_matrix_entry(&args->solver, matrix, row, column);
        const double size = qdp_entry_size(&args->solver, entry);
        if (size < INFINITY) largest = size > largest ? size : largest;
        else finite = false, qdp_set_entry(&args->solver, entry, 0, 0);
    }
    if (!finite) qdp_solver_fault(args, row, fault);
    return largest;
}

QDP_SHARED void qdp_check_rows(const qdp_solver_checks_args *args, int64_t row) {
    const qdp_solver_args *solver = &args->solver;
    const double size = qdp_check_row(args, solver->a, row, solver->n, QDP_ROW_BAD_MATRIX);
    args->row_size[row] = size;
    if (!solver->b) return;
    const int64_t given = solver->columns - QDP_PROBES;
    qdp_check_row(args, solver->b, row, given, QDP_ROW_BAD_RIGHT_SIDE);
    for (int probe = 0; probe < QDP_PROBES; probe++)
        qdp_set_entry(solver, qdp_matrix_entry(solver, solver->b, row, given + probe),
                      size * (2 * qdp_uniform((uint64_t)probe, (uint64_t)row) - 1), 0);
}

QDP_SHARED void qdp_check_columns(const qdp_solver_checks_args *args, int64_t column) {
    /* A matrix that was made in float32 is symmetric only to that precision. */
    const double most_asymmetry = 1e-4;
    const qdp_solver_args *solver = &args->solver;
    double largest = 0, asymmetry = 0;
    for (int64_t row = 0; row < solver->n; row++) {
        const double *entry = qdp_matrix_entry(solver, solver->a, row, column);
        if (solver->b) {
            const double size = qdp_entry_size(solver, entry) / args->row_size[row];
            largest = size > largest ? size : largest;
            continue;
        }
        const double *mirror = qdp_matrix_entry(solver, solver->a, column, row);
        const double gap[2] = {entry[0] - mirror[0], solver->is_complex ? entry[1] + mirror[1] : 0};
        const double size = qdp_entry_size(solver, gap);
        asymmetry = size > asymmetry ? size : asymmetry;
        largest = args->row_size[row] > largest ? args->row_size[row] : largest;
    }
    args->column_size[column] = largest;
    if (asymmetry > most_asymmetry * largest && !args->faults[QDP_CHECK_ROWS])
        qdp_solver_fault(args, column, QDP_ROW_ASYMMETRIC);
}

QDP_SHARED void qdp_check_solution(const qdp_solver_checks_args *args, int64_t row) {
    const double most_condition = 1e14; /* beyond it, hardly a digit of a solution is right */
    const qdp_solver_args *solver = &args->solver;
    if (args->faults[QDP_CHECK_ROWS] || args->faults[QDP_CHECK_COLUMNS]) return;
    bool failed = row == 0 && *solver->info != 0;
    for (int probe = 1; solver->b && probe <= QDP_PROBES; probe++) {
        const double *entry = qdp_matrix_entry(solver, solver->b, row, solver->columns - probe);
        failed |=
            !(qdp_entry_size(solver, entry) * args->column_size[row] * solver->n < most_condition);
    }
    if (failed) qdp_solver_fault(args, 0, solver->b ? QDP_ROW_SINGULAR : QDP_ROW_NO_CONVERGENCE);
}

/* Turns the vector so that its largest component is real and positive. Components that differ only
 * by rounding count as equal and the first is taken, so that all libraries give the same vector. */
QDP_SHARED void qdp_fix_phase(const qdp_solver_args *solver, double *vector) {
    const int parts = 1 + solver->is_complex;
    double largest = 0, turn[2] = {1, 0};
    int64_t chosen = 0;
    for (int64_t i = 0; i < solver->n; i++) {
        const double re = vector[i * parts], im = solver->is_complex ? vector[i * parts + 1] : 0;
        if (re * re + im * im <= largest * (1 + 1e-8)) continue;
        largest = re * re + im * im;
        chosen = i, turn[0] = re, turn[1] = -im;
    }
    const double length = solver->is_complex ? sqrt(largest) : fabs(turn[0]);
    turn[0] /= length, turn[1] /= length;
    for (int64_t i = 0; i < solver->n; i++) {
        const double re = vector[i * parts], im = solver->is_complex ? vector[i * parts + 1] : 0;
        qdp_set_entry(solver, vector + i * parts, re * turn[0] - im * turn[1],
                      i == chosen ? 0 : re * turn[1] + im * turn[0]);
    }
}

QDP_SHARED void qdp_finish_column(const qdp_solver_checks_args *args, int64_t column) {
    const qdp_solver_args *solver = &args->solver;
    void *result = solver->b ? solver->b : solver->a;
    if (args->faults[0] || args->faults[1] || args->faults[2]) {
        for (int64_t row = 0; row < solver->n; row++)
            qdp_set_entry(solver, qdp_matrix_entry(solver, result, row, column), NAN, NAN);
        if (!solver->b) solver->values[column] = NAN;
    } else if (!solver->b) {
        qdp_fix_phase(solver, qdp_matrix_entry(solver, result, 0, column));
    }
}

static inline int64_t qdp_solver_checks_items(const qdp_solver_checks_args *args) {
    return args->step == QDP_FINISH_COLUMNS && args->solver.b ? args->solver.columns
                                                              : args->solver.n;
}

QDP_SHARED void qdp_solver_checks_item(const qdp_solver_checks_args *args, int64_t item) {
    switch (args->step) {
    case QDP_CHECK_ROWS: qdp_check_rows(args, item); break;
    case QDP_CHECK_COLUMNS: qdp_check_columns(args, item); break;
    case QDP_CHECK_SOLUTION: qdp_check_solution(args, item); break;
    default: qdp_finish_column(args, item);
    }
}

QDP_END_C
