/* Pairs the features from one reader with the labels from another. */
#include <inttypes.h>

#include "io/readers/readers.h"

typedef struct {
    qdp_reader base;
    qdp_reader *labels; /* the features come from base.inner */
    qdp_input *again;
    bool holding; /* all labels are in `held` */
    qdp_labels held;
} pair;

static qdp_status mismatch(const pair *self, qdp_error *err) {
    const int64_t rows = self->base.inner->shape.dims[0], labels = self->labels->shape.dims[0];
    if (rows < 0) qdp_fail(err, QDP_EDATA, "there are %" PRId64 " labels, but more rows", labels);
    else if (labels < 0)
        qdp_fail(err, QDP_EDATA, "there are %" PRId64 " rows, but more labels", rows);
    else
        qdp_fail(err, QDP_EDATA, "there are %" PRId64 " rows, but %" PRId64 " labels", rows,
                 labels);
    return self->again ? qdp_fail_within(err, QDP_EDATA, "%s", self->again->path) : QDP_EDATA;
}

/* Once the number of rows is known, the labels must end there too. */
static qdp_status check_end(pair *self, qdp_error *err) {
    const int64_t rows = self->base.inner->shape.dims[0];
    if (self->labels->shape.dims[0] < 0) {
        char none;
        int64_t more;
        const qdp_read beyond = {.first = rows, .count = 1, .into = &none};
        QDP_TRY(qdp_reader_read(self->labels, &beyond, &more, err));
    }
    return self->labels->shape.dims[0] == rows ? QDP_OK : mismatch(self, err);
}

static qdp_status hold_labels(pair *self, qdp_error *err) {
    qdp_reader *fresh;
    QDP_TRY(qdp_input_open(self->again, &fresh, err));
    qdp_reader_close(self->labels);
    self->labels = fresh;
    char none;
    int64_t count;
    const qdp_read all = {.count = self->base.shape.dims[0], .into = &none, .labels = &self->held};
    qdp_labels_clear(&self->held);
    QDP_TRY(qdp_reader_read(self->labels, &all, &count, err));
    QDP_TRY(check_end(self, err));
    self->holding = true;
    return QDP_OK;
}

static qdp_status read_labels(pair *self, const qdp_read *rows, qdp_error *err) {
    const bool in_order = !rows->indices && rows->first >= self->labels->position;
    if (!self->holding && !self->labels->random_access && !in_order)
        QDP_TRY(hold_labels(self, err));
    if (!self->holding) {
        int64_t count;
        QDP_TRY(qdp_reader_read(self->labels, rows, &count, err));
        return count == rows->count ? QDP_OK : mismatch(self, err);
    }
    for (int64_t i = 0; rows->labels && i < rows->count; i++) {
        const int64_t row = rows->indices ? rows->indices[i] : rows->first + i;
        QDP_TRY(qdp_labels_add_from(rows->labels, &self->held, row, 1, err));
    }
    return QDP_OK;
}

static qdp_status read_rows(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                            qdp_error *err) {
    pair *self = (pair *)reader;
    qdp_read part = *rows;
    part.labels = NULL;
    QDP_TRY(qdp_reader_read_inner(reader, &part, count, err));
    const int64_t total = reader->shape.dims[0];
    part.labels = rows->labels;
    part.upload = NULL; /* labels have no features, so nothing is written there */
    part.count = *count;
    if (*count > 0) QDP_TRY(read_labels(self, &part, err));
    const bool at_end = !rows->indices && total >= 0 && rows->first + *count >= total;
    return at_end ? check_end(self, err) : QDP_OK;
}

static void close_pair(qdp_reader *reader) {
    pair *self = (pair *)reader;
    qdp_reader_close(self->labels);
    qdp_labels_free(&self->held);
}

qdp_status qdp_attach_labels(qdp_reader **reader, qdp_reader *labels, qdp_input *again,
                             qdp_error *err) {
    static const qdp_reader_ops ops = {read_rows, .close = close_pair, .can_jump = true};
    pair *self = qdp_reader_wrap(sizeof *self, &ops, reader);
    if (!self) {
        qdp_reader_close(labels);
        return qdp_no_host_memory(err);
    }
    self->labels = labels;
    self->again = again;
    self->base.labelled = true;
    self->base.label_name = labels->label_name;
    labels->label_name = NULL;
    if (!labels->random_access && !(again && again->listing.files[0].size >= 0))
        self->base.random_access = false;

    QDP_TRY(qdp_reader_take_notes(*reader, labels, "the labels", err));
    const int64_t rows = self->base.shape.dims[0];
    return rows == 0 || (rows > 0 && labels->shape.dims[0] >= 0) ? check_end(self, err) : QDP_OK;
}
