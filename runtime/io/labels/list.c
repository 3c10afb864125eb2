/* A growing list of labels, which are integers, reals or texts. */
#include "io/labels/list.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"

typedef struct {
    char text[32];
} number_text;

/* Writes the fewest digits that give the number back, with a decimal point in every locale. */
static number_text format_number(qdp_label_kind kind, qdp_label label) {
    number_text out;
    if (kind == QDP_LABELS_INTEGER) {
        (void)snprintf(out.text, sizeof out.text, "%" PRId64, label.integer);
        return out;
    }
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(out.text, sizeof out.text, "%.*g", digits, label.real);
        if (strtod(out.text, NULL) == label.real) break;
    }
    char *comma = strchr(out.text, ',');
    if (comma) *comma = '.';
    return out;
}

static qdp_status push(qdp_labels *labels, qdp_label label, qdp_error *err) {
    const size_t count = (size_t)labels->count;
    if (count == labels->capacity) {
        const size_t capacity = 2 * count + 64;
        qdp_label *values = realloc(labels->values, capacity * sizeof *values);
        if (!values) return qdp_no_host_memory(err);
        labels->values = values;
        labels->capacity = capacity;
    }
    labels->values[count] = label;
    labels->count++;
    return QDP_OK;
}

static qdp_status push_text(qdp_labels *labels, const char *text, size_t size, qdp_error *err) {
    const size_t end = labels->text_bytes + size + 1;
    if (!labels->text || end > labels->text_capacity) {
        char *grown = realloc(labels->text, 2 * end);
        if (!grown) return qdp_no_host_memory(err);
        labels->text = grown;
        labels->text_capacity = 2 * end;
    }
    QDP_TRY(push(labels, (qdp_label){.text = labels->text_bytes}, err));
    if (size) memcpy(labels->text + labels->text_bytes, text, size);
    labels->text[end - 1] = '\0';
    labels->text_bytes = end;
    return QDP_OK;
}

static qdp_status push_as_text(qdp_labels *labels, qdp_label_kind kind, qdp_label number,
                               qdp_error *err) {
    const number_text digits = format_number(kind, number);
    return push_text(labels, digits.text, strlen(digits.text), err);
}

static qdp_status turn_into_text(qdp_labels *labels, qdp_error *err) {
    qdp_labels text = {.kind = QDP_LABELS_TEXT};
    qdp_status status = QDP_OK;
    for (int64_t i = 0; i < labels->count && status == QDP_OK; i++)
        status = push_as_text(&text, labels->kind, labels->values[i], err);
    qdp_labels_free(status == QDP_OK ? labels : &text);
    if (status == QDP_OK) *labels = text;
    return status;
}

static bool all_fit_reals(const qdp_labels *integers) {
    for (int64_t i = 0; i < integers->count; i++)
        if (!qdp_label_fits_real(integers->values[i].integer)) return false;
    return true;
}

qdp_status qdp_labels_add_unsigned(qdp_labels *labels, uint64_t value, qdp_error *err) {
    if (value <= INT64_MAX) return qdp_labels_add_integer(labels, (int64_t)value, err);
    number_text digits;
    (void)snprintf(digits.text, sizeof digits.text, "%" PRIu64, value);
    return qdp_labels_add_text(labels, digits.text, strlen(digits.text), err);
}

qdp_status qdp_labels_add_integer(qdp_labels *labels, int64_t value, qdp_error *err) {
    const qdp_label label = {.integer = value};
    if (labels->kind == QDP_LABELS_REAL && !qdp_label_fits_real(value))
        QDP_TRY(turn_into_text(labels, err));
    if (labels->kind == QDP_LABELS_TEXT)
        return push_as_text(labels, QDP_LABELS_INTEGER, label, err);
    if (labels->kind == QDP_LABELS_REAL)
        return push(labels, (qdp_label){.real = (double)value}, err);
    return push(labels, label, err);
}

qdp_status qdp_labels_add_real(qdp_labels *labels, double value, qdp_error *err) {
    const qdp_label label = {.real = value};
    if (labels->kind == QDP_LABELS_INTEGER && !all_fit_reals(labels))
        QDP_TRY(turn_into_text(labels, err));
    if (labels->kind == QDP_LABELS_TEXT) return push_as_text(labels, QDP_LABELS_REAL, label, err);
    if (labels->kind == QDP_LABELS_INTEGER) {
        for (int64_t i = 0; i < labels->count; i++)
            labels->values[i] = (qdp_label){.real = (double)labels->values[i].integer};
        labels->kind = QDP_LABELS_REAL;
    }
    return push(labels, label, err);
}

qdp_status qdp_labels_add_text(qdp_labels *labels, const char *text, size_t size, qdp_error *err) {
    if (labels->count == 0) labels->kind = QDP_LABELS_TEXT;
    if (labels->kind != QDP_LABELS_TEXT) QDP_TRY(turn_into_text(labels, err));
    return push_text(labels, text, size, err);
}

qdp_status qdp_labels_add_from(qdp_labels *labels, const qdp_labels *from, int64_t first,
                               int64_t count, qdp_error *err) {
    for (int64_t i = first; i < first + count; i++) {
        const qdp_label label = from->values[i];
        if (from->kind == QDP_LABELS_INTEGER) {
            QDP_TRY(qdp_labels_add_integer(labels, label.integer, err));
        } else if (from->kind == QDP_LABELS_REAL) {
            QDP_TRY(qdp_labels_add_real(labels, label.real, err));
        } else {
            const char *text = from->text + label.text;
            QDP_TRY(qdp_labels_add_text(labels, text, strlen(text), err));
        }
    }
    return QDP_OK;
}

void qdp_labels_clear(qdp_labels *labels) {
    labels->kind = QDP_LABELS_INTEGER;
    labels->count = 0;
    labels->text_bytes = 0;
}

void qdp_labels_free(qdp_labels *labels) {
    free(labels->values);
    free(labels->text);
    *labels = (qdp_labels){0};
}
