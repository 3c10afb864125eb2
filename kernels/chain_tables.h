/* Computes one row's tables for a sweep, on the host or on a GPU. The factors are multiplied in
 * double precision, so an entry is rounded once. */
#pragma once

#include "kernels/chain.h"
#include "kernels/random.h"
#include "kernels/runs.h"

QDP_BEGIN_C

/* A table is computed two matrices at a time, which fit a GPU's registers. */
enum { QDP_ENTRIES_AT_ONCE = 8 };

QDP_SHARED qdp_complex qdp_entry_product(qdp_complex a, qdp_complex b) {
    const qdp_complex product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return product;
}

/* a x + b y */
QDP_SHARED qdp_complex qdp_entry_sum(qdp_complex a, qdp_complex x, qdp_complex b, qdp_complex y) {
    const qdp_complex first = qdp_entry_product(a, x), second = qdp_entry_product(b, y);
    const qdp_complex sum = {first.re + second.re, first.im + second.im};
    return sum;
}

/* It selects and does not index, so that a GPU keeps the matrix in registers. */
QDP_SHARED qdp_complex qdp_entry_at(const qdp_matrix *m, bool row, bool column) {
    const qdp_complex entry = {
        row ? (column ? m->re[3] : m->re[2]) : (column ? m->re[1] : m->re[0]),
        row ? (column ? m->im[3] : m->im[2]) : (column ? m->im[1] : m->im[0])};
    return entry;
}

QDP_SHARED bool qdp_has_odd_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __popc(bits) & 1;
#else
    return __builtin_parity(bits);
#endif
}

/* Multiplies a 4x4 matrix from the left by a gate. The first qubit is the lower bit of an index. */
QDP_SHARED_COLD void qdp_add_to_pair(qdp_complex pair[4][4], bool starts, int kind, qdp_matrix m) {
    for (int column = 0; column < 4; column++) {
        qdp_complex was[4];
        for (int row = 0; row < 4; row++) {
            const qdp_complex identity = {(double)(row == column), 0};
            was[row] = starts ? identity : pair[row][column];
        }
        for (int row = 0; row < 4; row++) {
            const int bit = kind == QDP_FACTOR_ON_FIRST ? 1 : 2;
            const bool odd = row == 1 || row == 2, set = row & bit;
            pair[row][column] = kind == QDP_FACTOR_ON_PARITY
                                    ? qdp_entry_product(qdp_entry_at(&m, odd, odd), was[row])
                                    : qdp_entry_sum(qdp_entry_at(&m, set, false),
                                                    bit == 1 ? was[row & 2] : was[row & 1],
                                                    qdp_entry_at(&m, set, true),
                                                    bit == 1 ? was[row | 1] : was[row | 2]);
        }
    }
}

/* Multiplies the entries from index `first` on by a factor of one of the first three kinds. */
QDP_SHARED void qdp_apply_factor(const qdp_chain_factor *factor, const qdp_matrix *m,
                                 qdp_complex pair[4][4], uint32_t first, qdp_complex *entries) {
    const uint32_t *masks = factor->masks;
    QDP_UNROLL_LOOP
    for (uint32_t k = 0; k < QDP_ENTRIES_AT_ONCE; k++) {
        const uint32_t index = first + k;
        const bool row = qdp_has_odd_bits(index & masks[0]), second = index & masks[1];
        const qdp_complex entry =
            factor->kind == QDP_FACTOR_PAIR
                ? pair[row + 2 * second][!!(index & masks[2]) + 2 * !!(index & masks[3])]
                : qdp_entry_at(m, row, factor->kind == QDP_FACTOR_PARITY ? row : second);
        entries[k] = qdp_entry_product(entries[k], entry);
    }
}

/* Multiplies `total` from the left by the matrices in `entries`, and sets those to all ones. */
QDP_SHARED void qdp_end_change(uint32_t zeroed, bool starts, qdp_complex *entries,
                               qdp_complex *total) {
    const qdp_complex zero = {0, 0}, one = {1, 0};
    qdp_complex was[QDP_ENTRIES_AT_ONCE];
    QDP_UNROLL_LOOP
    for (uint32_t k = 0; k < QDP_ENTRIES_AT_ONCE; k++) {
        if (k & zeroed) entries[k] = zero;
        was[k] = total[k];
    }
    QDP_UNROLL_LOOP
    for (uint32_t k = 0; k < QDP_ENTRIES_AT_ONCE; k++)
        total[k] = starts ? entries[k]
                          : qdp_entry_sum(entries[k & 6], was[k & 5], entries[k | 1], was[k | 2]);
    QDP_UNROLL_LOOP
    for (uint32_t k = 0; k < QDP_ENTRIES_AT_ONCE; k++) entries[k] = one;
}

/* Gives the table's entries from index `first` on, and returns false if an angle is not finite. */
QDP_SHARED bool qdp_table_entries(const qdp_chain_tables_args *args, const qdp_chain_table *table,
                                  int64_t row, uint32_t first, qdp_complex *total) {
    qdp_complex entries[QDP_ENTRIES_AT_ONCE], pair[4][4];
    QDP_UNROLL_LOOP
    for (int k = 0; k < QDP_ENTRIES_AT_ONCE; k++)
        entries[k].re = total[k].re = 1, entries[k].im = total[k].im = 0;
    bool finite = true, starts = true, starts_pair = true;
    for (int32_t f = 0; f < table->factor_count; f++) {
        const qdp_chain_factor factor = args->sweep.factors[table->first_factor + f];
        if (factor.kind == QDP_FACTOR_CHANGE) {
            qdp_end_change(factor.masks[0], starts, entries, total);
            starts = false;
            continue;
        }
        qdp_matrix m = {{0}, {0}};
        if (factor.kind != QDP_FACTOR_PAIR)
            finite &=
                qdp_fold_matrix(args->folds[factor.fold], &args->gates, &args->in, row, false, &m);
        if (factor.kind > QDP_FACTOR_PAIR) qdp_add_to_pair(pair, starts_pair, factor.kind, m);
        else qdp_apply_factor(&factor, &m, pair, first, entries);
        starts_pair = factor.kind <= QDP_FACTOR_PAIR;
    }
    return finite;
}

QDP_SHARED int64_t qdp_chain_tables_items(const qdp_chain_tables_args *args) {
    return qdp_parts_of(args->count, QDP_CHAIN_GROUP) * args->sweep.table_count * QDP_CHAIN_GROUP;
}

/* Where many sites are alike, as for an image's blank pixels, each would round the same way, and
 * the errors would add up in step. So each table has a scale of its own near 1, which the norms
 * cancel. */
QDP_SHARED double qdp_dither(const qdp_chain_table *table) {
    return 1 + 0x1p-10 * (qdp_uniform(0, (uint64_t)table->first_matrix) - 0.5);
}

/* An item is one table of one row. Neighbouring items are the rows of a group. */
QDP_SHARED void qdp_chain_tables_item(const qdp_chain_tables_args *args, int64_t item) {
    const qdp_sweep *sweep = &args->sweep;
    const int64_t line = item / QDP_CHAIN_GROUP, group = line / sweep->table_count;
    const int64_t row = group * QDP_CHAIN_GROUP + item % QDP_CHAIN_GROUP;
    if (row >= args->count) return;
    const qdp_chain_table table = sweep->tables[line - group * sweep->table_count];
    const int64_t start =
        qdp_tables_of_row(sweep, args->first + row) + qdp_matrix_offset(table.first_matrix);
    const uint32_t count = 4 * (uint32_t)table.matrix_count;
    const double scale = qdp_dither(&table);
    for (uint32_t first = 0; first < count; first += QDP_ENTRIES_AT_ONCE) {
        qdp_complex entries[QDP_ENTRIES_AT_ONCE];
        const bool finite = qdp_table_entries(
            args, &table, row < args->in.rows ? row : args->in.rows - 1, first, entries);
        QDP_UNROLL_LOOP
        for (uint32_t k = 0; k < QDP_ENTRIES_AT_ONCE; k++) {
            if (k >= count) break;
            const int64_t at = start + 2 * (int64_t)(first + k) * QDP_CHAIN_GROUP;
            qdp_store_real(args->tables, sweep->real, at,
                           finite ? scale * entries[k].re : (double)NAN);
            qdp_store_real(args->tables, sweep->real, at + QDP_CHAIN_GROUP, scale * entries[k].im);
        }
    }
}

QDP_END_C
