/* A libFuzzer target for text that names things. The lines of an input serve as the names of
 * shards, as two lists of columns, and as a scaler. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "io/shard_names.h"
#include "qdp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool fine) {
    if (!fine) abort();
}

static void require_printable(const char *message) { require(!strchr(message, '\x1b')); }

static void check_shards(const qdp_listing *lines) {
    qdp_error err;
    if (qdp_check_shard_names(lines, lines->files[0].path, &err) != QDP_OK)
        require_printable(err.text);
}

/* An order must use each given column once. */
static void match_columns(const char *given, const char *wanted) {
    json_t *names = json_loads(given, 0, NULL);
    const int64_t width = (int64_t)json_array_size(names);
    json_decref(names);
    int64_t *order = NULL;
    qdp_error err;
    (void)qdp_match_columns((qdp_columns){given, width, NULL}, (qdp_columns){wanted, width, NULL},
                            &order, &err);
    for (int64_t i = 0; order && i < width; i++) {
        require(order[i] >= 0 && order[i] < width);
        for (int64_t j = 0; j < i; j++) require(order[j] != order[i]);
    }
    free(order);
}

static void apply_scaler(qdp_scaler *scaler, const char *names) {
    const qdp_shape shape = {2, {1, qdp_scaler_width(scaler)}};
    qdp_buffer *row = NULL, *scaled = NULL;
    qdp_error err;
    require(!qdp_buffer_empty(qdp_cpu(), QDP_FLOAT32, shape, false, NULL, &row, NULL));
    require(!qdp_buffer_fill(row, 1, 0, NULL, NULL));
    (void)qdp_buffer_name_columns(row, names, &err);
    (void)qdp_scaler_apply(scaler, row, NULL, &scaled, &err);
    qdp_buffer_release(scaled);
    qdp_buffer_release(row);
}

/* What a scaler writes must read back as the same scaler. */
static void read_scaler(const char *json, const char *names) {
    qdp_scaler *scaler = NULL, *again = NULL;
    qdp_error err;
    if (qdp_scaler_from_json(json, &scaler, &err) != QDP_OK) return;
    require(!qdp_scaler_from_json(qdp_scaler_json(scaler), &again, &err));
    require(strcmp(qdp_scaler_json(scaler), qdp_scaler_json(again)) == 0);
    apply_scaler(scaler, names);
    qdp_scaler_release(scaler);
    qdp_scaler_release(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    qdp_set_warning_hook(require_printable);
    char *text = strndup((const char *)data, size), *rest = text;
    qdp_listing lines = {0};
    for (const char *line; (line = strsep(&rest, "\n"));)
        require(!qdp_listing_add(&lines, line, 0, 0, NULL));
    require(lines.count > 0);
    const char *first = lines.files[0].path, *second = lines.files[lines.count > 1].path;
    check_shards(&lines);
    match_columns(first, second);
    read_scaler(first, second);
    require_printable(qdp_printable((const char *)data, size).text);
    qdp_listing_free(&lines);
    free(text);
    return 0;
}
