/* The chain engine's programs and kernels. docs/chain-engine.md explains the method.
 *
 * A sweep takes a small complex vector along the qubits. It starts as 1 at index 0, and ends with
 * <bra|ket> there. Each bit of its index is a slot. A step multiplies the pairs of entries that
 * differ in one slot by a 2x2 matrix, which some other slots choose from a table. The tables depend
 * on one row each, so they are computed once and then serve all of that row's overlaps. */
#pragma once

#include "kernels/overlap.h"

QDP_BEGIN_C

/* ---- A sweep, as lua/qdp/circuit/chain/tables.lua writes it ---- */

enum { QDP_NO_TABLE = -1, QDP_MOST_SLOTS = 24 };

typedef struct {
    int32_t slot;
    uint32_t live;     /* the other slots in use; an entry with any other bit set is zero */
    uint32_t controls; /* their bits, packed together, count the matrices of a table */
    /* The first matrix in each row's tables, or QDP_NO_TABLE. The bra's is conjugated. If there
     * are both, they are multiplied entry by entry. */
    int32_t ket, bra;
} qdp_chain_step;

/* A table's entries have the index (controls << 2 | row << 1 | column). A factor's masks each pick
 * a bit of that index, or with 0 stand for a bit that is always 0. */
typedef enum {
    QDP_FACTOR_MATRIX, /* the fold's entry at row masks[0] and column masks[1] */
    QDP_FACTOR_PARITY, /* its diagonal entry at the parity of the bits in masks[0] */
    /* The entry of a 4x4 matrix, at row masks[0..1] and column masks[2..3]. That matrix is the
       product of the gates listed just before this factor, which have the next three kinds. */
    QDP_FACTOR_PAIR,
    QDP_FACTOR_ON_FIRST,
    QDP_FACTOR_ON_SECOND,
    QDP_FACTOR_ON_PARITY,
    /* Ends a product of factors, and zeroes its entries with a bit in masks[0]. A table with
     * several products is their matrix product. */
    QDP_FACTOR_CHANGE,
} qdp_chain_factor_kind;

typedef struct {
    int32_t kind, fold;
    uint32_t masks[4];
} qdp_chain_factor;

typedef struct {
    int32_t first_factor, factor_count, first_matrix, matrix_count;
} qdp_chain_table;

/* The place in a measuring sweep where a slot holds a qubit's value, after the ket's gates and
 * before the bra's. An operator on that slot there is an operator on the qubit. */
typedef struct {
    int32_t step, slot;
    uint32_t live;
} qdp_chain_mark;

/* A GPU keeps a vector of few slots in registers, and then takes a step one matrix at a time. */
enum { QDP_MOST_REGISTER_SLOTS = 6 };

typedef struct {
    int32_t slot;
    uint32_t pairs; /* bit k is set if the matrix acts on the kth pair of entries */
    int32_t ket, bra;
} qdp_chain_update;

/* A sweep's arrays on the device that reads them. */
typedef struct {
    const qdp_chain_step *steps;
    const qdp_chain_update *updates;
    const qdp_chain_table *tables;
    const qdp_chain_factor *factors;
    int32_t step_count, update_count, table_count, matrix_count, slots;
    qdp_dtype real; /* of the tables and the vector */
} qdp_sweep;

/* Inserts a zero bit at `slot`. */
QDP_SHARED uint32_t qdp_open_slot(uint32_t bits, int slot) { return bits + (bits >> slot << slot); }

/* The next larger subset of a mask's bits. After the last it gives 0. */
QDP_SHARED uint32_t qdp_next_subset(uint32_t subset, uint32_t mask) {
    return (subset - mask) & mask;
}

/* Packs the bits that a mask picks. */
QDP_SHARED int32_t qdp_picked_bits(uint32_t bits, uint32_t mask) {
    int32_t packed = 0;
    for (int32_t to = 1; mask; to *= 2, mask &= mask - 1) packed |= bits & mask & -mask ? to : 0;
    return packed;
}

/* ---- Tables. Those of a set of rows have the shape [groups, numbers, QDP_CHAIN_GROUP]. ---- */

/* A matrix has the real and the imaginary part of each entry, in row-major order. A row's last
 * number is 1 / <row|row> as its rounded tables give it, which takes their drift out of an overlap.
 * It is NaN for a bad row. The rest of the last group repeats the last row. */
enum { QDP_CHAIN_GROUP = 32, QDP_MATRIX_NUMBERS = 8 };

QDP_SHARED int64_t qdp_table_numbers(const qdp_sweep *sweep) {
    return (int64_t)sweep->matrix_count * QDP_MATRIX_NUMBERS + 1;
}

/* Where a row's first number is. The next lies QDP_CHAIN_GROUP further on. */
QDP_SHARED int64_t qdp_tables_of_row(const qdp_sweep *sweep, int64_t row) {
    return row / QDP_CHAIN_GROUP * qdp_table_numbers(sweep) * QDP_CHAIN_GROUP +
           row % QDP_CHAIN_GROUP;
}

/* How far a matrix lies from a row's first number. The last number follows the last matrix. */
QDP_SHARED int64_t qdp_matrix_offset(int32_t matrix) {
    return (int64_t)matrix * QDP_MATRIX_NUMBERS * QDP_CHAIN_GROUP;
}

/* Fills the tables of `count` rows from `first` on. An angle that is not finite gives NaN. */
typedef struct {
    qdp_sweep sweep;
    qdp_gate_tables gates;
    const qdp_fold *folds;
    qdp_rows in; /* the last of these also stands for any after it */
    int64_t first, count;
    void *tables;
} qdp_chain_tables_args;

/* ---- Overlaps ---- */

/* Fills a tile of the Gram matrix. Its rows are the kets, in square.states.a. */
typedef struct {
    qdp_sweep sweep;
    qdp_square_args square;
    void *scratch; /* of qdp_chain_overlaps_scratch bytes */
    /* On the CPU, where to write binary logarithms in place of the tile, or NULL. They are compact,
     * and NaN where the states look orthogonal. */
    double *logarithms;
} qdp_chain_overlaps_args;

/* ---- One row with itself. A script says which parts of the sweep to run. ---- */

typedef enum {
    QDP_SCRIPT_START,    /* sets the vector to 1 at index 0 */
    QDP_SCRIPT_FORWARD,  /* runs the steps from `first` up to `end` */
    QDP_SCRIPT_BACKWARD, /* runs their transposes in reverse, which sweeps from the right */
    QDP_SCRIPT_NORM,     /* takes <row|row> from index 0, and checks the row */
    QDP_SCRIPT_APPLY,    /* applies `op` at the mark */
    QDP_SCRIPT_SAVE,     /* copies the vector at the mark to vector `saved` */
    QDP_SCRIPT_LOAD,
    /* Joins the vector from the left with vector `saved` from the right, around `count` operators
     * from `op` on. Their values go to columns from `column` on, `stride` apart. */
    QDP_SCRIPT_READ,
} qdp_script_kind;

/* The first three are a qdp_axis. The next two project on a value. */
typedef enum { QDP_ON_X, QDP_ON_Y, QDP_ON_Z, QDP_ON_0, QDP_ON_1, QDP_ON_NOTHING } qdp_operator;

typedef struct {
    int8_t kind, op, count, slot;
    uint32_t live;
    int32_t first, end, saved, column, stride, reserved;
} qdp_script_line;

typedef struct {
    qdp_sweep sweep;
    /* With NULL, the kernel runs the whole sweep and fills in the tables' last numbers. */
    const qdp_script_line *script;
    int32_t line_count, saved_count;
    void *tables;
    qdp_rows in; /* only checked */
    bool bits;
    qdp_row_report report;
    void *scratch; /* of qdp_chain_script_scratch bytes */
    void *out;     /* [in.rows, columns] */
    int64_t columns;
    qdp_dtype out_dtype;
} qdp_chain_script_args;

/* The next two functions read a script. A NULL script has two lines: the whole sweep, and then its
 * norm. */
QDP_SHARED qdp_script_line qdp_script_line_at(const qdp_chain_script_args *args, int32_t index) {
    if (args->script) return args->script[index];
    qdp_script_line line = {0};
    line.kind = index ? QDP_SCRIPT_NORM : QDP_SCRIPT_FORWARD;
    line.end = args->sweep.step_count;
    return line;
}
QDP_SHARED int32_t qdp_script_lines(const qdp_chain_script_args *args) {
    return args->script ? args->line_count : 2;
}

/* Gives 1 / norm, or reports the row and gives NaN. */
QDP_SHARED double qdp_take_norm(const qdp_chain_script_args *args, int64_t row, double norm) {
    qdp_row_fault fault = qdp_features_fault(&args->in, row, args->bits, 0, 1);
    if (norm != norm) fault = qdp_first_fault(fault, QDP_ROW_BAD_ANGLE);
    if (fault != QDP_ROW_FINE) qdp_report_row(&args->report, row, fault);
    const double scale = fault == QDP_ROW_FINE ? 1 / norm : (double)NAN;
    if (!args->script)
        qdp_store_real(args->tables, args->sweep.real,
                       qdp_tables_of_row(&args->sweep, row) +
                           qdp_matrix_offset(args->sweep.matrix_count),
                       scale);
    return scale;
}

/* The number `k` of an operator's matrix. */
QDP_SHARED float qdp_operator_number(int op, int k) {
    if (op == QDP_ON_X) return k == 2 || k == 4;
    if (op == QDP_ON_Y) return (float)((k == 5) - (k == 3));
    if (op == QDP_ON_Z) return (float)((k == 0) - (k == 6));
    return k == (op == QDP_ON_0 ? 0 : 6);
}

/* A join sums the products of the vectors from the left and from the right, with an operator
 * between them. The kernels find four: for X, for Y, and for the projections on 0 and on 1. */
enum { QDP_JOINS = 4 };

QDP_SHARED void qdp_write_joins(const qdp_chain_script_args *args, const qdp_script_line *line,
                                int64_t row, const double joins[QDP_JOINS], double scale) {
    for (int k = 0; k < line->count; k++) {
        const int op = line->op + k;
        double value = op == QDP_ON_X   ? joins[0]
                       : op == QDP_ON_Y ? joins[1]
                       : op == QDP_ON_Z ? joins[2] - joins[3]
                                        : fmax(0.0, op == QDP_ON_0 ? joins[2] : joins[3]);
        value = op == QDP_ON_NOTHING && scale == scale ? 1 : value * scale;
        qdp_store_within_one(args->out, args->out_dtype,
                             row * args->columns + line->column + (int64_t)k * line->stride, value);
    }
}

QDP_DECLARE_KERNEL(chain_tables);
QDP_DECLARE_KERNEL(chain_overlaps);
QDP_DECLARE_KERNEL(chain_script);

QDP_END_C
