/* Tells the user when most of a Gram matrix underflows to 0. Only product encodings have enough
 * qubits for that, and the projected kernel a large enough `gamma`. The matrix itself cannot tell
 * underflow from states that are orthogonal, so a sample of its entries is computed again on the
 * host, as logarithms. */
#include <float.h>
#include <stdlib.h>

#include "engine/encoder.h"
#include "engine/gram/tiles.h"

enum {
    SAMPLE_ROWS = 16,  /* of each set */
    LEAST_QUBITS = 16, /* with fewer, only nearly orthogonal states underflow */
};
/* Below this, the overlap of two qubits is the rounding error of orthogonal states. */
static const double ORTHOGONAL = 1e-14;

typedef struct {
    int64_t count, rows[SAMPLE_ROWS];
    double *summaries; /* [length of a summary, count] */
} sample;

/* Summarises evenly spaced rows of a set. */
static qdp_status take_sample(const qdp_overlaps *overlaps, qdp_buffer *set, sample *s,
                              qdp_error *err) {
    const int64_t all = qdp_buffer_layout(set)->shape.dims[0];
    s->count = qdp_least(all, SAMPLE_ROWS);
    for (int64_t i = 0; i < s->count; i++) s->rows[i] = i * all / s->count;
    s->summaries = calloc((size_t)(overlaps->summary.length * s->count), sizeof(double));
    if (!s->summaries) return qdp_no_host_memory(err);
    qdp_buffer *rows = NULL;
    qdp_operand operand = {0};
    QDP_TRY(qdp_buffer_take(set, s->rows, s->count, NULL, &rows, err));
    qdp_status status = overlaps->method->make_operand(
        overlaps, rows, s->count, (qdp_encode_options){.unchecked = true}, &operand, err);
    if (status == QDP_OK) status = qdp_buffer_read(operand.view, s->summaries, err);
    qdp_buffer_release(operand.view);
    qdp_buffer_release(operand.memory);
    qdp_buffer_release(rows);
    return status;
}

/* The binary logarithm of an overlap, or NaN for a bad row and for orthogonal states. */
static double log_overlap(const sample *a, int64_t i, const sample *b, int64_t j, int64_t length) {
    const double *x = a->summaries + i, *y = b->summaries + j;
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
    double distance = 0;
    for (int64_t at = 0; at < length; at++)
        distance += pow(a->summaries[at * a->count + i] - b->summaries[at * b->count + j], 2);
    return -gamma * distance * M_LOG2E;
}

static void judge(const qdp_tiles *tiles, const sample *a, const sample *b) {
    const bool projected = tiles->options.kernel == QDP_PROJECTED_KERNEL;
    const int64_t length = tiles->overlaps.summary.length;
    const char *option = projected ? "gamma" : "bandwidth";
    int64_t pairs = 0, lost_in_single = 0, lost_in_double = 0;
    for (int64_t i = 0; i < a->count; i++) {
        for (int64_t j = tiles->same_set ? i + 1 : 0; j < b->count; j++) {
            const double exponent = projected
                                        ? log_projected(a, i, b, j, length, tiles->options.gamma)
                                        : log_overlap(a, i, b, j, length);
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
}

static bool may_underflow(const qdp_tiles *tiles) {
    const qdp_summary *summary = &tiles->overlaps.summary;
    if (tiles->overlaps.method != &qdp_by_summaries || !tiles->rows || !tiles->columns)
        return false;
    if (summary->form == QDP_FROM_DISTANCES) /* a component differs by at most 2 */
        return 4 * tiles->options.gamma * (double)summary->length * M_LOG2E >
               FLT_MANT_DIG - FLT_MIN_EXP;
    /* With shots, a zero is what was measured. */
    return summary->form == QDP_FROM_BLOCH && !tiles->options.shots &&
           summary->length >= qdp_bloch_summary_length(LEAST_QUBITS);
}

qdp_status qdp_tiles_warn_of_underflow(const qdp_tiles *tiles, qdp_error *err) {
    const qdp_overlaps *overlaps = &tiles->overlaps;
    if (!may_underflow(tiles)) return QDP_OK;
    sample a = {0}, b = {0};
    qdp_status status = take_sample(overlaps, tiles->sets[0].rows, &a, err);
    if (status == QDP_OK && !tiles->same_set)
        status = take_sample(overlaps, tiles->sets[1].rows, &b, err);
    if (status == QDP_OK) judge(tiles, &a, tiles->same_set ? &a : &b);
    free(a.summaries);
    free(b.summaries);
    return status;
}
