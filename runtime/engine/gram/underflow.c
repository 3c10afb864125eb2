/* Tells the user when most of a Gram matrix underflows to 0. Only product encodings and chains
 * have enough qubits for that, and the projected kernel a large enough `gamma`. The matrix itself
 * cannot tell underflow from states that are orthogonal, so a sample of its entries is computed
 * again on the host, as logarithms. */
#include <float.h>
#include <stdlib.h>

#include "engine/chain/chain.h"
#include "engine/gram/tiles.h"

enum {
    SAMPLE_ROWS = 16,  /* of each set */
    LEAST_QUBITS = 16, /* with fewer, only nearly orthogonal states underflow */
    LEAST_CHAIN_QUBITS = 32,
    COSTLY_CHAIN = 1 << 16, /* past this cost, one row of the sample's overlaps has to do */
};
/* Below this, the overlap of two qubits is the rounding error of orthogonal states. */
static const double ORTHOGONAL = 1e-14;

typedef struct {
    int64_t count, rows[SAMPLE_ROWS];
    void *operand; /* on the host; summaries have the shape [length, count] */
} sample;

/* Makes the operand of evenly spaced rows of a set. */
static qdp_status take_sample(const qdp_overlaps *overlaps, qdp_buffer *set, sample *s,
                              qdp_error *err) {
    const int64_t all = qdp_buffer_layout(set)->shape.dims[0];
    s->count = qdp_least(all, SAMPLE_ROWS);
    for (int64_t i = 0; i < s->count; i++) s->rows[i] = i * all / s->count;
    qdp_buffer *rows = NULL;
    qdp_operand operand = {0};
    QDP_TRY(qdp_buffer_take(set, s->rows, s->count, NULL, &rows, err));
    qdp_status status = overlaps->method->make_operand(
        overlaps, rows, s->count, (qdp_encode_options){.unchecked = true}, &operand, err);
    if (status == QDP_OK) {
        s->operand = malloc(qdp_buffer_nbytes(operand.view));
        status =
            s->operand ? qdp_buffer_read(operand.view, s->operand, err) : qdp_no_host_memory(err);
    }
    qdp_buffer_release(operand.view);
    qdp_buffer_release(operand.memory);
    qdp_buffer_release(rows);
    return status;
}

/* The binary logarithm of an overlap, or NaN for a bad row and for orthogonal states. */
static double log_overlap(const sample *a, int64_t i, const sample *b, int64_t j, int64_t length) {
    const double *x = (const double *)a->operand + i, *y = (const double *)b->operand + j;
    double product = *x * *y, exponent = 0;
    for (int64_t at = 1; at < length; at += 3) {
        const double factor =
            qdp_qubit_overlap(x[at * a->count], x[(at + 1) * a->count], x[(at + 2) * a->count],
                              y[at * b->count], y[(at + 1) * b->count], y[(at + 2) * b->count]);
        if (factor < ORTHOGONAL) return NAN;
        product *= factor;
        if (product >= 0x1p-512) continue;
        product *= 0x1p512;
        exponent -= 512;
    }
    return exponent + log2(product);
}

static double log_projected(const sample *a, int64_t i, const sample *b, int64_t j, int64_t length,
                            double gamma) {
    const double *x = a->operand, *y = b->operand;
    double distance = 0;
    for (int64_t at = 0; at < length; at++)
        distance += pow(x[at * a->count + i] - y[at * b->count + j], 2);
    return -gamma * distance * M_LOG2E;
}

/* Fills in [rows, b->count]. */
static qdp_status take_logarithms(const qdp_tiles *tiles, const sample *a, int64_t rows,
                                  const sample *b, double *out, qdp_error *err) {
    const qdp_overlaps *overlaps = &tiles->overlaps;
    if (overlaps->method == &qdp_by_chain)
        return qdp_chain_logarithms(overlaps, a->operand, rows, b->operand, b->count, out, err);
    const int64_t length = overlaps->summary.length;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = tiles->same_set ? i + 1 : 0; j < b->count; j++)
            out[i * b->count + j] = tiles->options.kernel == QDP_PROJECTED_KERNEL
                                        ? log_projected(a, i, b, j, length, tiles->options.gamma)
                                        : log_overlap(a, i, b, j, length);
    return QDP_OK;
}

static qdp_status judge(const qdp_tiles *tiles, const sample *a, const sample *b, qdp_error *err) {
    const char *option = tiles->options.kernel == QDP_PROJECTED_KERNEL ? "gamma" : "bandwidth";
    const bool costly = tiles->overlaps.chain_cost > COSTLY_CHAIN && b->count > 1;
    const int64_t rows = costly ? 1 : a->count;
    double exponents[SAMPLE_ROWS * SAMPLE_ROWS];
    QDP_TRY(take_logarithms(tiles, a, rows, b, exponents, err));
    int64_t pairs = 0, lost_in_single = 0, lost_in_double = 0;
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = tiles->same_set ? i + 1 : 0; j < b->count; j++) {
            const double exponent = exponents[i * b->count + j];
            pairs++;
            lost_in_single += exponent < FLT_MIN_EXP - FLT_MANT_DIG - 1;
            lost_in_double += exponent < DBL_MIN_EXP - DBL_MANT_DIG - 1;
        }
    }
    if (2 * lost_in_double > pairs)
        qdp_warn("most entries of the Gram matrix underflow to 0, and are too small even for "
                 "complex128: a smaller `%s` brings the states closer together",
                 option);
    else if (2 * lost_in_single > pairs && tiles->dtype == QDP_FLOAT32)
        qdp_warn("most entries of the Gram matrix underflow to 0 in float32: set the encoder's "
                 "`dtype` to complex128 to keep them, or use a smaller `%s`",
                 option);
    return QDP_OK;
}

static bool may_underflow(const qdp_tiles *tiles) {
    const qdp_summary *summary = &tiles->overlaps.summary;
    if (!tiles->rows || !tiles->columns) return false;
    if (tiles->overlaps.method == &qdp_by_chain)
        return !tiles->options.shots &&
               tiles->overlaps.encoder->config.qubits >= LEAST_CHAIN_QUBITS;
    if (tiles->overlaps.method != &qdp_by_summaries) return false;
    if (summary->form == QDP_FROM_DISTANCES) /* a component differs by at most 2 */
        return 4 * tiles->options.gamma * (double)summary->length * M_LOG2E >
               FLT_MANT_DIG - FLT_MIN_EXP;
    /* With shots, a zero is what was measured. */
    return summary->form == QDP_FROM_BLOCH && !tiles->options.shots &&
           summary->length >= qdp_bloch_summary_length(LEAST_QUBITS);
}

/* Looks for zeros at the start of the matrix's last row. If there are none, the slower sample is
 * skipped. */
static qdp_status find_zeros(qdp_buffer *matrix, bool *found, qdp_error *err) {
    const qdp_layout *layout = &matrix->layout;
    const int64_t count = qdp_least(layout->shape.dims[1], SAMPLE_ROWS);
    double entries[SAMPLE_ROWS];
    qdp_buffer *row = NULL, *start = NULL;
    qdp_status status = qdp_buffer_rows(matrix, layout->shape.dims[0] - 1, 1, &row, err);
    if (status == QDP_OK) status = qdp_buffer_columns(row, 0, count, &start, err);
    if (status == QDP_OK) status = qdp_buffer_read(start, entries, err);
    *found = false;
    for (int64_t j = 0; status == QDP_OK && j < count; j++)
        *found |= qdp_load_real(entries, layout->dtype, j) == 0;
    qdp_buffer_release(start);
    qdp_buffer_release(row);
    return status;
}

qdp_status qdp_tiles_warn_of_underflow(const qdp_tiles *tiles, qdp_buffer *matrix, qdp_error *err) {
    const qdp_overlaps *overlaps = &tiles->overlaps;
    bool likely = may_underflow(tiles);
    if (likely && matrix && overlaps->method == &qdp_by_chain)
        QDP_TRY(find_zeros(matrix, &likely, err));
    if (!likely) return QDP_OK;
    sample a = {0}, b = {0};
    qdp_status status = take_sample(overlaps, tiles->sets[0].rows, &a, err);
    if (status == QDP_OK && !tiles->same_set)
        status = take_sample(overlaps, tiles->sets[1].rows, &b, err);
    if (status == QDP_OK) status = judge(tiles, &a, tiles->same_set ? &a : &b, err);
    free(a.operand);
    free(b.operand);
    return status;
}
