/* The errors of sources and sinks carry their cause, row and column as fields. */
#include <errno.h>
#include <unistd.h>

#include "expect.h"

enum { ROWS = 50000, BAD_ROW = 41234 };

/* Writes a table of three columns, with "oops" in the last column of `bad_row`. */
static void write_table(const char *path, int bad_row) {
    FILE *file = fopen(path, "w");
    EXPECT(file && fputs("a,b,c\n", file) >= 0);
    for (int row = 0; row < ROWS; row++)
        EXPECT(fputs(row == bad_row ? "1.5,2,oops\n" : "1.5,2,3\n", file) >= 0);
    EXPECT(fclose(file) == 0);
}

static qdp_status load(const char *path, const qdp_source_options *options) {
    qdp_source *source;
    QDP_TRY(qdp_source_open(path, options, &source, &err));
    qdp_buffer *rows = NULL;
    const qdp_status status = qdp_source_load(source, -1, NULL, &rows, &err);
    qdp_buffer_release(rows);
    qdp_source_close(source);
    return status;
}

static bool is_system_error(qdp_status status, int number) {
    return status == QDP_EIO && err.status == status && err.cause == QDP_CAUSE_SYSTEM &&
           err.system_error == number;
}

static void test_system_errors(void) {
    qdp_sink *sink;
    char *json;
    EXPECT(is_system_error(load("absent.csv", NULL), ENOENT));
    EXPECT(is_system_error(load("part1.csv/inner.csv", NULL), ENOTDIR));
    EXPECT(is_system_error(load("part1.csv", &(qdp_source_options){.label_path = "no"}), ENOENT));
    EXPECT(is_system_error(qdp_inspect("absent.npz", NULL, false, &json, &err), ENOENT));
    EXPECT(is_system_error(qdp_sink_open("absent/out.npy", NULL, &sink, &err), ENOENT));
    EXPECT(is_system_error(qdp_sink_open("part1.csv/out.npy", NULL, &sink, &err), ENOTDIR));
}

static void test_rows_and_columns(void) {
    FAILS(load("part2.csv", NULL), "row 41235 ");
    EXPECT(err.row == BAD_ROW && err.column == 2 && err.cause == QDP_CAUSE_OTHER);
    FAILS(load("part*.csv", NULL), "part2.csv: row 41235 ");
    EXPECT(err.row == ROWS + BAD_ROW && err.column == 2);
    FAILS(load("part1.csv", &(qdp_source_options){.label = &(qdp_column){.index = 7}}), "column 8");
    EXPECT(err.row == -1 && err.column == 7 && strcmp(err.option, "label") == 0);
}

static void test_text_column(void) {
    FILE *file = fopen("text.csv", "w");
    EXPECT(file && fputs("a,kind,c\n1.5,x,3\n2.5,y,4\n", file) >= 0 && fclose(file) == 0);
    FAILS(load("text.csv", NULL), "is text");
    EXPECT(err.cause == QDP_CAUSE_TEXT_COLUMN && err.column == 1);
    char *json;
    OK(qdp_inspect("text.csv", NULL, false, &json, NULL));
    EXPECT(strstr(json, "\"label\":\"kind\""));
    free(json);
}

int main(void) {
    char folder[] = "/tmp/qdp-io-errors-XXXXXX";
    EXPECT(mkdtemp(folder) && chdir(folder) == 0);
    write_table("part1.csv", -1);
    write_table("part2.csv", BAD_ROW);
    test_system_errors();
    test_rows_and_columns();
    test_text_column();
    EXPECT(!unlink("part1.csv") && !unlink("part2.csv") && !unlink("text.csv") && !rmdir(folder));
    return 0;
}
