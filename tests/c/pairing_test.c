/* The C calls that pair two data sets: columns by name, and a matrix with its target. */
#include <math.h>
#include <unistd.h>

#include "expect.h"

static qdp_buffer *read_for_gram(const char *text) {
    char path[] = "/tmp/qdp-pairing-XXXXXX.csv";
    const int file = mkstemps(path, 4);
    EXPECT(file >= 0 && write(file, text, strlen(text)) == (ssize_t)strlen(text));
    close(file);
    qdp_source *source = NULL;
    qdp_buffer *rows = NULL;
    OK(qdp_source_open(path, NULL, &source, &err));
    OK(qdp_gram_read(source, &(qdp_gram_job){0}, &rows, &err));
    qdp_source_close(source);
    unlink(path);
    return rows;
}

static void names_give_an_order(void) {
    const qdp_columns wanted = {"[\"a\",\"b\",\"c\"]", 3, "train"};
    int64_t *order = NULL;
    OK(qdp_match_columns((qdp_columns){"[\"c\",\"a\",\"b\"]", 3, "test"}, wanted, &order, &err));
    EXPECT(order[0] == 1 && order[1] == 2 && order[2] == 0);
    free(order);
    OK(qdp_match_columns((qdp_columns){NULL, 3, "test"}, wanted, &order, &err));
    EXPECT(!order);
    FAILS(qdp_match_columns((qdp_columns){"[\"a\",\"x\",\"b\",\"c\"]", 4, "test"}, wanted, &order,
                            &err),
          "test has a column \"x\"");
    EXPECT(err.status == QDP_EDATA && err.column == 1);
    FAILS(qdp_match_columns((qdp_columns){"[1", 3, "test"}, wanted, &order, &err), "JSON array");
}

static void a_gram_job_matches_the_rows_that_it_read(void) {
    qdp_buffer *x = read_for_gram("b,a\n1.5,0\n0.2,0.9\n"), *matrix = NULL;
    qdp_buffer *y = read_for_gram("a,b\n0,1.5\n0.9,0.2\n");
    qdp_recipe *recipe = NULL;
    qdp_encoder *encoder = NULL;
    OK(qdp_recipe_create("{\"encoding\": \"angle\"}", NULL, &recipe, &err));
    OK(qdp_recipe_encoder(recipe, NULL, 2, &encoder, &err));
    OK(qdp_gram_to_buffer(encoder, x, y, &(qdp_gram_job){0}, NULL, &matrix, &err));
    float entries[4];
    OK(qdp_buffer_read(matrix, entries, &err));
    EXPECT(entries[0] == 1 && entries[3] == 1 && entries[1] < 0.1F);
    qdp_buffer_release(matrix);
    qdp_recipe_release(recipe);
    qdp_buffer_release(x);
    qdp_buffer_release(y);
}

static void every_kind_of_target_aligns(void) {
    qdp_buffer *outer = read_for_gram("a,b\n1,-3\n-3,9\n");
    const double values[] = {1, -3};
    const int64_t classes[] = {7, 8};
    double alignment = 0;
    OK(qdp_alignment_with(outer, &(qdp_alignment_options){.values = values, .count = 2}, &alignment,
                          &err));
    EXPECT(fabs(alignment - 1) < 1e-15);
    OK(qdp_alignment_with(outer, &(qdp_alignment_options){.matrix = outer}, &alignment, &err));
    EXPECT(fabs(alignment - 1) < 1e-15);
    OK(qdp_alignment(outer, classes, 2, false, &alignment, &err));
    EXPECT(fabs(alignment - 0.8) < 1e-15);
    FAILS(qdp_alignment_with(outer, &(qdp_alignment_options){.count = 2}, &alignment, &err),
          "needs classes, values or a target matrix");
    qdp_buffer_release(outer);
}

int main(void) {
    names_give_an_order();
    a_gram_job_matches_the_rows_that_it_read();
    every_kind_of_target_aligns();
    return 0;
}
