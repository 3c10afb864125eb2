/* A libFuzzer target for the format named QDP_FUZZED_FORMAT. Each input is opened in several ways.
 * Besides not crashing, a file that can be read must give the same rows however it is read. */
#include <stdlib.h>
#include <string.h>

#include "io/crc32.h"
#include "io/formats.h"
#include "io/readers/readers.h"

enum { MOST_ROWS = 64, MOST_ROW_BYTES = 4096, MOST_ARRAYS = 3 };
/* A real pipe has no bound, so its header may ask for a row of any size. With this one, every huge
 * allocation is a finding. */
enum { PIPE_BOUND = 16 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    const uint8_t *data;
    size_t size;
    qdp_source_options options;
    bool as_pipe, labels_only, verify;
} trial;

/* An open reader with all that has to outlive it. */
typedef struct {
    qdp_open_request request;
    qdp_reader *reader;
} opened;

static const qdp_format *fuzzed_format(void) {
    const qdp_format *format = NULL;
    if (qdp_format_named(QDP_FUZZED_FORMAT, &format, NULL) != QDP_OK) abort();
    return format;
}

typedef struct {
    qdp_bytes base;
    const uint8_t *data;
} memory_bytes;

static qdp_status read_memory(qdp_bytes *bytes, int64_t offset, void *into, size_t size,
                              size_t *got, qdp_error *err) {
    (void)err;
    memcpy(into, ((memory_bytes *)bytes)->data + offset, size);
    *got = size;
    return QDP_OK;
}

static qdp_bytes *of_memory(const uint8_t *data, size_t size) {
    static const qdp_bytes_ops ops = {.read = read_memory};
    memory_bytes *memory = malloc(sizeof *memory);
    if (!memory) abort();
    *memory = (memory_bytes){{.ops = &ops, .size = (int64_t)size, .seekable = true}, data};
    return &memory->base;
}

static bool open_bytes(const trial *t, qdp_open_request *request) {
    qdp_error err;
    *request = (qdp_open_request){"fuzzed", of_memory(t->data, t->size), &t->options,
                                  .labels_only = t->labels_only, .verify = t->verify};
    if (qdp_bytes_gunzip(&request->bytes, &err) != QDP_OK) return false;
    return !fuzzed_format()->needs_seek || qdp_bytes_make_seekable(&request->bytes, &err) == QDP_OK;
}

/* Hides the size of another stream, and gives its bytes a few at a time. */
static qdp_status read_pipe(qdp_bytes *bytes, int64_t offset, void *into, size_t size, size_t *got,
                            qdp_error *err) {
    (void)offset;
    return qdp_bytes_read(bytes->inner, into, size < 61 ? size : 61, got, err);
}

static qdp_bytes *as_pipe(qdp_bytes *inner) {
    static const qdp_bytes_ops ops = {.read = read_pipe};
    qdp_bytes *pipe = malloc(sizeof *pipe);
    if (!pipe) abort();
    *pipe = (qdp_bytes){&ops, inner, .size = -1, .bound = PIPE_BOUND};
    return pipe;
}

/* Whether the rows are small enough to read. The caller closes it either way. */
static bool open_trial(const trial *t, opened *o) {
    qdp_error err;
    o->reader = NULL;
    if (!open_bytes(t, &o->request)) return false;
    if (t->as_pipe && !fuzzed_format()->needs_seek) o->request.bytes = as_pipe(o->request.bytes);
    return qdp_open_request_as(fuzzed_format(), &o->request, &o->reader, &err) == QDP_OK &&
           qdp_reader_row_bytes(o->reader) <= MOST_ROW_BYTES;
}

static void close_trial(opened *o) {
    qdp_reader_close(o->reader);
    qdp_bytes_release(o->request.bytes);
}

/* Reads the last of `count` rows alone, from a new reader. */
static void compare_last_row(const trial *t, const char *rows, int64_t count) {
    opened again;
    if (open_trial(t, &again)) {
        const size_t row_bytes = qdp_reader_row_bytes(again.reader);
        const int64_t last = count - 1;
        const qdp_read one = {.first = last,
                              .count = 1,
                              .indices = again.reader->random_access ? &last : NULL,
                              .into = malloc(row_bytes + !row_bytes)};
        qdp_error err;
        int64_t got;
        if (qdp_reader_read(again.reader, &one, &got, &err) == QDP_OK &&
            (got != 1 || memcmp(one.into, rows + (size_t)last * row_bytes, row_bytes) != 0))
            abort();
        free(one.into);
    }
    close_trial(&again);
}

static void run_trial(trial t) {
    opened o;
    if (open_trial(&t, &o)) {
        qdp_labels labels = {0};
        const size_t size = MOST_ROWS * qdp_reader_row_bytes(o.reader);
        const qdp_read rows = {.count = MOST_ROWS, .into = malloc(size + !size), .labels = &labels};
        qdp_error err;
        int64_t count;
        if (qdp_reader_read(o.reader, &rows, &count, &err) == QDP_OK && count > 0) {
            if (labels.count != (o.reader->labelled ? count : 0)) abort();
            compare_last_row(&t, rows.into, count);
        }
        qdp_labels_free(&labels);
        free(rows.into);
    }
    close_trial(&o);
}

static void try_options(trial t) {
    static const qdp_column last = {.index = -1}, first = {.index = 0};
    run_trial(t);
    run_trial((trial){t.data, t.size, .labels_only = true, .as_pipe = true});
    t.options = (qdp_source_options){.key = t.options.key, .label = &last, .fill_missing = true};
    t.as_pipe = t.verify = true;
    run_trial(t);
    t.options = (qdp_source_options){.key = t.options.key, .columns = &first, .column_count = 1};
    run_trial(t);
    t.options = (qdp_source_options){.label = &(qdp_column){.name = "k"}};
    if (fuzzed_format()->holds == QDP_HOLDS_TABLE) run_trial(t);
    t.options = (qdp_source_options){.header = QDP_HEADER_YES};
    if (fuzzed_format() == &qdp_format_csv) run_trial(t);
    t.options = (qdp_source_options){.label = &last, .charset = "ISO-2022-JP"}; /* it has a state */
    if (fuzzed_format()->text) run_trial(t);
}

static void try_each_array(trial t) {
    qdp_open_request request;
    qdp_archive *archive = NULL;
    qdp_error err;
    if (open_bytes(&t, &request)) (void)fuzzed_format()->open_archive(&request, &archive, &err);
    for (int64_t i = 0; archive && i < archive->keys.count && i < MOST_ARRAYS; i++) {
        const qdp_column label = {.name = archive->keys.items[archive->keys.count - 1]};
        t.options = (qdp_source_options){.key = archive->keys.items[i]};
        if (i == 0) try_options(t);
        else run_trial(t);
        t.options.label = &label;
        run_trial(t);
    }
    qdp_archive_close(archive);
    qdp_bytes_release(request.bytes);
}

/* A mutation hardly ever keeps a .dlpack header's checksum, which would hide all behind it. */
static void try_with_right_checksum(const uint8_t *data, size_t size) {
    enum { META_BYTES_AT = 20, CRC_AT = 44, META_AT = 128 };
    uint32_t meta_bytes, crc = 0;
    if (size < META_AT) return;
    memcpy(&meta_bytes, data + META_BYTES_AT, sizeof meta_bytes);
    uint8_t *copy = meta_bytes <= size - META_AT ? malloc(size) : NULL;
    if (!copy) return;
    memcpy(copy, data, size);
    memcpy(copy + CRC_AT, &crc, sizeof crc);
    crc = qdp_crc32(0, copy, META_AT + (size_t)meta_bytes);
    memcpy(copy + CRC_AT, &crc, sizeof crc);
    try_options((trial){.data = copy, .size = size});
    free(copy);
}

/* The first bytes of any file go through the tests for every format, and for those not read. */
static void find_format(const uint8_t *data, size_t size) {
    qdp_bytes *bytes = of_memory(data, size);
    const qdp_format *format;
    qdp_error err;
    (void)qdp_format_of_file("it's.txt", false, bytes, &format, &err);
    qdp_bytes_release(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    find_format(data, size);
    const trial plain = {.data = data, .size = size};
    if (fuzzed_format()->holds == QDP_HOLDS_ARCHIVE) try_each_array(plain);
    else try_options(plain);
    if (strcmp(QDP_FUZZED_FORMAT, "dlpack") == 0) try_with_right_checksum(data, size);
    return 0;
}
