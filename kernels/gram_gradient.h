/* Takes the cotangent of a Gram matrix to the states or the Bloch vectors of its rows. The columns'
 * gradient is the same work on the transposed cotangent. */
#pragma once

#include "kernels/overlap.h"
#include "kernels/runs.h"

QDP_BEGIN_C

enum { QDP_COLUMNS_A_PART = 256 };

/* A tile of the cotangent. */
typedef struct {
    qdp_rows whole;
    bool same_set; /* a row then counts as a column too, and the diagonal is constant */
    int64_t top, left, rows, columns;
} qdp_cotangent_tile;

/* The gradient of |<a|b>|^2 by a is 2 conj(<a|b>) b. This turns each inner product into the factor
 * of its column's state. */
typedef struct {
    qdp_cotangent_tile tile;
    void *products; /* [rows, columns] */
    qdp_dtype dtype;
} qdp_weigh_products_args;

/* Adds factors times states to `out`. Each entry's terms are added one by one, in the order of the
 * columns, so the size of the tiles changes no bit. */
typedef struct {
    const void *factors; /* [rows, columns] */
    const void *states;  /* [columns, length] */
    void *out;           /* [rows, length] */
    qdp_dtype dtype;
    int64_t rows, columns, length;
    bool starts; /* `out` counts as zero */
} qdp_combine_args;

/* For a kernel of Bloch vectors: the projected one, or that of product states. */
typedef struct {
    qdp_cotangent_tile tile; /* of all the columns */
    const double *a, *b;     /* [all rows, qubits, 3] and [columns, qubits, 3] */
    int64_t qubits;
    double gamma;    /* or 0 for the overlaps of product states */
    double *entries; /* [rows, columns]: each entry times its cotangent */
    double *parts;   /* [rows, parts of the columns, qubits, 3] */
} qdp_weigh_entries_args, qdp_vector_parts_args;

QDP_DECLARE_KERNEL(weigh_products);
QDP_DECLARE_KERNEL(combine);
QDP_DECLARE_KERNEL(weigh_entries);
QDP_DECLARE_KERNEL(vector_parts);

QDP_SHARED double qdp_cotangent_of_entry(const qdp_cotangent_tile *tile, int64_t i, int64_t j) {
    const int64_t row = tile->top + i, column = tile->left + j;
    const double own = qdp_feature(&tile->whole, row, column);
    if (!tile->same_set) return own;
    return row == column ? 0 : own + qdp_feature(&tile->whole, column, row);
}

/* ---- From states ---- */

QDP_SHARED int64_t qdp_weigh_products_items(const qdp_weigh_products_args *args) {
    return args->tile.rows * args->tile.columns;
}

QDP_SHARED void qdp_weigh_products_item(const qdp_weigh_products_args *args, int64_t item) {
    const int64_t i = item / args->tile.columns, j = item - i * args->tile.columns;
    const double factor = 2 * qdp_cotangent_of_entry(&args->tile, i, j);
    qdp_complex z = qdp_amplitude_at(args->products, args->dtype, (uint64_t)item);
    z.re *= factor, z.im *= -factor;
    qdp_set_amplitude(args->products, args->dtype, (uint64_t)item, z);
}

/* ---- From Bloch vectors ---- */

QDP_SHARED double qdp_overlap_of_vectors(const double *a, const double *b) {
    return qdp_qubit_overlap(a[0], a[1], a[2], b[0], b[1], b[2]);
}

QDP_SHARED int64_t qdp_weigh_entries_items(const qdp_weigh_entries_args *args) {
    return args->tile.rows * args->tile.columns;
}

QDP_SHARED void qdp_weigh_entries_item(const qdp_weigh_entries_args *args, int64_t item) {
    const int64_t i = item / args->tile.columns, j = item - i * args->tile.columns,
                  length = 3 * args->qubits;
    const double *a = args->a + (args->tile.top + i) * length, *b = args->b + j * length;
    double entry = 1, distance = 0;
    if (args->gamma == 0) {
        for (int64_t k = 0; k < length; k += 3) entry *= qdp_overlap_of_vectors(a + k, b + k);
    } else {
        for (int64_t k = 0; k < length; k++) distance += (a[k] - b[k]) * (a[k] - b[k]);
        entry = exp(-args->gamma * distance);
    }
    args->entries[item] = entry * qdp_cotangent_of_entry(&args->tile, i, j);
}

QDP_SHARED int64_t qdp_parts_of_columns(int64_t columns) {
    return qdp_parts_of(columns, QDP_COLUMNS_A_PART);
}

QDP_SHARED int64_t qdp_vector_parts_items(const qdp_vector_parts_args *args) {
    return args->tile.rows * qdp_parts_of_columns(args->tile.columns) * args->qubits;
}

/* Dividing an entry by one qubit's overlap leaves the product of the others. Where that overlap is
 * zero it is at its least, so the qubit has no gradient. */
QDP_SHARED void qdp_vector_parts_item(const qdp_vector_parts_args *args, int64_t item) {
    const int64_t columns = args->tile.columns, parts = qdp_parts_of_columns(columns);
    const int64_t line = item / args->qubits, qubit = item - line * args->qubits, i = line / parts;
    const int64_t first = (line - i * parts) * QDP_COLUMNS_A_PART;
    const double *own = args->a + 3 * ((args->tile.top + i) * args->qubits + qubit);
    const double a[3] = {own[0], own[1], own[2]};
    double sum[3] = {0};
    for (int64_t j = first; j < first + QDP_COLUMNS_A_PART && j < columns; j++) {
        const double *b = args->b + 3 * (j * args->qubits + qubit),
                     entry = args->entries[i * columns + j];
        if (args->gamma == 0) {
            const double overlap = qdp_overlap_of_vectors(a, b);
            const double factor = overlap == 0 ? 0 : entry / (2 * overlap);
            for (int axis = 0; axis < 3; axis++) sum[axis] += factor * b[axis];
        } else {
            for (int axis = 0; axis < 3; axis++)
                sum[axis] += 2 * args->gamma * entry * (b[axis] - a[axis]);
        }
    }
    for (int axis = 0; axis < 3; axis++) args->parts[3 * item + axis] = sum[axis];
}

QDP_END_C
