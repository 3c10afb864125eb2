/* Where each column of an Arrow table goes in a row. */
#pragma once

#include "io/arrow/abi.h"
#include "io/arrow/plugin.h"
#include "io/table_columns.h"

typedef struct {
    int depth;
    int64_t lengths[QDP_MAX_DIMS]; /* that its lists must have; -1 until they are measured */
    int64_t start, width;          /* in the row, in elements */
} qdp_arrow_place;

/* The chosen columns are the features, in the row's order, and then any label. */
typedef struct {
    qdp_table_columns names;
    qdp_arrow_column *columns;
    qdp_arrow_place *places; /* of the features */
    int feature_count, column_count;
    bool text_labels;
    bool all_columns; /* the features are whatever columns the table has */

    qdp_dtype dtype;
    int64_t width;
    bool fill_missing;
    double missing;
} qdp_arrow_layout;

/* `*layout` starts zeroed, and must be freed even after a failure. */
qdp_status qdp_arrow_layout_init(qdp_arrow_layout *layout, const qdp_arrow_contents *contents,
                                 const qdp_open_request *request, qdp_reader *reader,
                                 qdp_error *err);
bool qdp_arrow_layout_is_measured(const qdp_arrow_layout *layout, int feature);
/* Takes lengths that are still unknown from the lists in `array`, where it has any. */
void qdp_arrow_layout_measure(qdp_arrow_layout *layout, int feature,
                              const struct ArrowArray *array);
/* Gives each feature its place in the row, and sets the shape's axes after the first. */
qdp_status qdp_arrow_layout_finish(qdp_arrow_layout *layout, qdp_shape *shape, qdp_error *err);
void qdp_arrow_layout_free(qdp_arrow_layout *layout);

/* Indices count from the array's own start, as a parent's offsets do. */
static inline bool qdp_arrow_is_null(const struct ArrowArray *array, int64_t i) {
    const uint8_t *valid = array->buffers[0];
    const int64_t bit = array->offset + i;
    return array->null_count != 0 && valid && !(valid[bit / 8] >> (bit % 8) & 1);
}

/* Returns the offsets of a large list or of large text. */
static inline const int64_t *qdp_arrow_offsets(const struct ArrowArray *array) {
    return (const int64_t *)array->buffers[1] + array->offset;
}
