/* Writes real results as text that reads back exactly, with a line for each row and no header. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/element.h"
#include "base/threads.h"
#include "io/csv/floats.h"
#include "io/formats.h"

enum { PIECE_VALUES = 4096, PIECES = 32, VALUE_BYTES = QDP_CSV_MOST_NUMBER_BYTES + sizeof ".0," };

typedef struct {
    size_t size;
    char text[PIECE_VALUES * VALUE_BYTES];
} piece;

/* Threads turn the values from `first` on into pieces, which are then written in order. */
typedef struct {
    const void *values;
    qdp_dtype dtype;
    char delimiter;
    int64_t width, first, end;
    int64_t column; /* that value 0 is in */
    piece *pieces;
} conversion;

static char *format_value(const void *values, qdp_dtype dtype, int64_t i, char *out) {
    if (dtype == QDP_INT64)
        return out + snprintf(out, VALUE_BYTES, "%" PRId64, ((const int64_t *)values)[i]);
    if (dtype == QDP_UINT64)
        return out + snprintf(out, VALUE_BYTES, "%" PRIu64, ((const uint64_t *)values)[i]);
    const double value = qdp_load_real(values, dtype, i);
    if (dtype < QDP_FLOAT16) return out + snprintf(out, VALUE_BYTES, "%" PRId64, (int64_t)value);
    char *end = qdp_csv_format_float(isnan(value) ? NAN : value, dtype != QDP_FLOAT64, out);
    *end = '\0';
    /* "1.0" and not "1", so that other programs take the column for floats. */
    return strpbrk(out, ".en") ? end : stpcpy(end, ".0");
}

static void format_piece(void *context, int64_t index, int slot) {
    (void)slot;
    const conversion *job = context;
    piece *out = &job->pieces[index];
    const int64_t first = job->first + index * PIECE_VALUES;
    char *at = out->text;
    for (int64_t i = first; i < first + PIECE_VALUES && i < job->end; i++) {
        at = format_value(job->values, job->dtype, i, at);
        *at++ = (char)((job->column + i + 1) % job->width == 0 ? '\n' : job->delimiter);
    }
    out->size = (size_t)(at - out->text);
}

static qdp_status write_pieces(qdp_outfile *file, conversion *job, qdp_error *err) {
    for (; job->first < job->end; job->first += (int64_t)PIECES * PIECE_VALUES) {
        const int64_t count =
            qdp_least(PIECES, (job->end - job->first + PIECE_VALUES - 1) / PIECE_VALUES);
        qdp_parallel_for(count, format_piece, job);
        for (int64_t i = 0; i < count; i++)
            QDP_TRY(qdp_outfile_append(file, job->pieces[i].text, job->pieces[i].size, err));
    }
    return QDP_OK;
}

static qdp_status append(qdp_outfile *file, const qdp_sink_layout *layout, const void *elements,
                         int64_t column, int64_t count, char delimiter, qdp_error *err) {
    conversion job = {elements,   layout->dtype,    delimiter,
                      .width = 1, .column = column, .end = count};
    for (int axis = 1; axis < layout->shape.ndim; axis++) job.width *= layout->shape.dims[axis];
    job.pieces = malloc(PIECES * sizeof *job.pieces);
    if (!job.pieces) return qdp_no_host_memory(err);
    const qdp_status status = write_pieces(file, &job, err);
    free(job.pieces);
    return status;
}

static qdp_status no_header(const qdp_sink_layout *layout, qdp_sink_mark body, void **header,
                            size_t *size, qdp_error *err) {
    (void)body;
    if (qdp_dtype_is_complex(layout->dtype))
        return qdp_fail(err, QDP_EINVAL,
                        "a text file holds real numbers, not %s: write states to .dlpack or .npy",
                        qdp_dtype_name(layout->dtype));
    *header = NULL;
    *size = 0;
    return QDP_OK;
}

const qdp_output_format qdp_output_csv = {"csv", ".csv", no_header, append, ','};
const qdp_output_format qdp_output_tsv = {"tsv", ".tsv", no_header, append, '\t'};
