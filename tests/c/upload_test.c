/* Sources read through the staging ring. A stream of the CPU stands in for a GPU's. */
#include <ftw.h>
#include <unistd.h>

#include "io/source.h"
/* Last, since its `err` would be shadowed in the headers above. */
#include "expect.h"

enum { ROWS = 30000, WIDTH = 251 }; /* more loads than slots, which end inside rows */
static int32_t values[ROWS][WIDTH];

static void save(const char *path, qdp_dtype dtype, qdp_shape shape, const void *data) {
    qdp_sink *sink = NULL;
    OK(qdp_sink_open(path, NULL, &sink, &err));
    OK(qdp_sink_begin(sink, &(qdp_sink_layout){dtype, shape, NULL}, NULL, &err));
    OK(qdp_sink_append(sink, data, shape.dims[0], &err));
    OK(qdp_sink_commit(sink, &err));
    qdp_sink_close(sink);
}

static void save_rows(const char *path, qdp_dtype dtype, int first, int count) {
    save(path, dtype, (qdp_shape){2, {count, WIDTH}}, values[first]);
}

static qdp_source *open_source(const char *path, qdp_source_options options) {
    qdp_source *source = NULL;
    OK(qdp_source_open(path, &options, &source, &err));
    return source;
}

/* Uploads the rest of the source, and compares it with `expected`. Closes the source. */
static qdp_status upload(qdp_source *source, qdp_labels *labels, const void *expected) {
    const qdp_source_info *info = qdp_source_describe(source);
    const int64_t rows = info->shape.dims[0] - qdp_source_position(source);
    qdp_buffer *into = NULL;
    OK(qdp_buffer_empty(qdp_cpu(), info->dtype, (qdp_shape){2, {rows, info->width}}, false, NULL,
                        &into, &err));
    void *memory = qdp_buffer_layout(into)->data;
    qdp_work work;
    OK(qdp_work_begin(&work, qdp_cpu(), NULL, &err));
    OK(qdp_work_write(&work, into, &err));
    int64_t count = 0;
    qdp_status status = qdp_source_upload(source, rows + 1, &work, memory, labels, &count, &err);
    status = qdp_work_end(&work, status, &err);
    OK(qdp_device_synchronize(qdp_cpu(), NULL));
    if (status == QDP_OK)
        EXPECT(count == rows && memcmp(memory, expected, qdp_buffer_nbytes(into)) == 0);
    qdp_buffer_release(into);
    qdp_source_close(source);
    return status;
}

static void test_rows_and_labels(const char *path) {
    qdp_source *source = open_source(path, (qdp_source_options){.label_path = "labels.npy"});
    qdp_labels labels = {0};
    OK(qdp_source_seek(source, 3, &err));
    OK(upload(source, &labels, values[3]));
    EXPECT(labels.count == ROWS - 3);
    for (int64_t i = 0; i < labels.count; i++) EXPECT(labels.values[i].integer == i + 3);
    qdp_labels_free(&labels);
}

static void test_one_row_and_a_buffer(void) {
    save("flat.npy", QDP_INT32, (qdp_shape){1, {(int64_t)ROWS * WIDTH}}, values);
    qdp_source *source = open_source("flat.npy", (qdp_source_options){0});
    qdp_buffer *loaded = NULL;
    OK(qdp_source_load(source, -1, NULL, &loaded, &err));
    OK(qdp_source_as_one_row(source, &err));
    OK(upload(source, NULL, values));
    OK(qdp_source_of_buffer(loaded, &source, &err));
    OK(upload(source, NULL, values));
    qdp_buffer_release(loaded);
}

static bool is_verbatim(const char *path, qdp_source_options options) {
    qdp_source *source = open_source(path, options);
    const bool verbatim = source->verbatim;
    qdp_source_close(source);
    return verbatim;
}

/* Replaces a part of the header with other text of the same length. */
static void patch(const char *path, const char *old, const char *new) {
    char header[128];
    FILE *file = fopen(path, "r+b");
    EXPECT(file && fread(header, sizeof header, 1, file) == 1);
    const char *at = memmem(header, sizeof header, old, strlen(old));
    EXPECT(at && fseek(file, at - header, SEEK_SET) == 0 && fputs(new, file) >= 0);
    EXPECT(fclose(file) == 0);
}

static void test_what_must_be_converted(void) {
    const qdp_source_options none = {0};
    save_rows("mixed1.npy", QDP_INT32, 0, 4);
    save_rows("mixed2.npy", QDP_FLOAT32, 0, 4);
    EXPECT(is_verbatim("mixed2.npy", none) && !is_verbatim("mixed*.npy", none));
    EXPECT(!is_verbatim("mixed2.npy", (qdp_source_options){.fill_missing = true}));
    EXPECT(!is_verbatim("mixed2.npy", (qdp_source_options){.label = &(qdp_column){0}}));
    patch("mixed1.npy", "<i4", ">i4");
    patch("mixed2.npy", "False", "True ");
    EXPECT(!is_verbatim("mixed1.npy", none) && !is_verbatim("mixed2.npy", none));
    save_rows("table.csv", QDP_INT32, 1, 4);
    EXPECT(!is_verbatim("table.csv", none));
}

static void test_files_that_change(void) {
    qdp_source *source = open_source("all.npy", (qdp_source_options){0});
    EXPECT(truncate("all.npy", sizeof values / 2) == 0);
    FAILS(upload(source, NULL, values), "all.npy: the file shrank");

    source = open_source("part*.npy", (qdp_source_options){0});
    patch("part3.npy", "<i4", ">i4");
    FAILS(upload(source, NULL, values), "part3.npy: the file changed");
    patch("part3.npy", ">i4", "<i4");
    source = open_source("part*.npy", (qdp_source_options){0});
    patch("part3.npy", "<i4", "<f4");
    FAILS(upload(source, NULL, values), "part3.npy: the file changed");
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    static int32_t numbers[ROWS];
    char folder[] = "/tmp/qdp-upload-test-XXXXXX";
    EXPECT(mkdtemp(folder) && chdir(folder) == 0);
    for (int i = 0; i < ROWS * WIDTH; i++) values[i / WIDTH][i % WIDTH] = i;
    for (int i = 0; i < ROWS; i++) numbers[i] = i;
    save("labels.npy", QDP_INT32, (qdp_shape){1, {ROWS}}, numbers);
    save_rows("all.npy", QDP_INT32, 0, ROWS);
    save_rows("part1.npy", QDP_INT32, 0, 7);
    save_rows("part2.npy", QDP_FLOAT64, 7, 0);
    save_rows("part3.npy", QDP_INT32, 7, ROWS - 7);
    test_rows_and_labels("all.npy");
    test_rows_and_labels("part*.npy");
    test_one_row_and_a_buffer();
    test_what_must_be_converted();
    test_files_that_change();
    EXPECT(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
    return 0;
}
