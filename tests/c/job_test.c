/* What a C caller can rely on when it runs a job or writes through a sink. */
#include <stdlib.h>
#include <unistd.h>

#include "expect.h"

enum { ROWS = 300 };

typedef struct {
    qdp_recipe *recipe;
    qdp_buffer *result;
    int64_t stop_at;
} context;

static qdp_status lend_encoder(void *self, int64_t width, qdp_encoder **out, qdp_error *error) {
    return qdp_recipe_encoder(((context *)self)->recipe, qdp_cpu(), width, out, error);
}

/* Writes the row's number into the buffer that it gave last time, and prints. */
static qdp_status number_row(void *self, const qdp_batch *batch, qdp_buffer **out,
                             qdp_error *error) {
    const context *c = self;
    if (batch->first == c->stop_at) return qdp_fail(error, QDP_EINVAL, "stopped");
    EXPECT(write(STDOUT_FILENO, "printed", 7) < 0);
    *(int64_t *)qdp_buffer_layout(c->result)->data = batch->first;
    *out = qdp_buffer_retain(c->result);
    return QDP_OK;
}

static qdp_buffer *load(const char *path) {
    qdp_source *source = NULL;
    qdp_buffer *rows = NULL;
    OK(qdp_source_open(path, NULL, &source, &err));
    OK(qdp_source_load(source, -1, NULL, &rows, &err));
    qdp_source_close(source);
    EXPECT(unlink(path) == 0);
    return rows;
}

static void a_map_reuses_its_buffer_and_resumes(void) {
    context c = {.stop_at = ROWS / 2};
    qdp_job job = {.hooks = {.context = &c, .encoder = lend_encoder, .map = number_row},
                   .kind = QDP_CIRCUIT,
                   .batch = 1,
                   .output = "numbers.npy",
                   .resume = true,
                   .map_variables = "{\"word\": \"Z0\", \"stop\": true}"};
    OK(qdp_recipe_create("{\"encoding\": \"angle\"}", NULL, &c.recipe, &err));
    OK(qdp_buffer_empty(qdp_cpu(), QDP_INT64, (qdp_shape){1, {1}}, false, NULL, &c.result, &err));
    OK(qdp_buffer_empty(qdp_cpu(), QDP_FLOAT64, (qdp_shape){2, {ROWS, 2}}, false, NULL, &job.data,
                        &err));
    OK(qdp_buffer_fill(job.data, 1, 0, NULL, &err));
    qdp_report report;
    FAILS(qdp_run(&job, &report, &err), "stopped");
    c.stop_at = -1;
    job.map_variables = "{\"word\": \"X0\", \"stop\": null}";
    FAILS(qdp_run(&job, &report, &err), "`map` uses word, which");
    job.map_variables = "{\"word\": \"Z0\", \"stop\": null}";
    OK(qdp_run(&job, &report, &err));
    EXPECT(report.resumed_rows == ROWS / 2);

    qdp_buffer *numbers = load("numbers.npy");
    for (int64_t i = 0; i < ROWS; i++)
        EXPECT(((int64_t *)qdp_buffer_layout(numbers)->data)[i] == i);
    qdp_buffer_release(numbers);
    qdp_report_free(&report);
    qdp_buffer_release(job.data);
    qdp_buffer_release(c.result);
    qdp_recipe_release(c.recipe);
}

static void a_sink_keeps_no_order_of_mixed_rows(void) {
    qdp_sink *sink = NULL;
    qdp_buffer *row = NULL;
    OK(qdp_sink_open("mixed.dlpack", NULL, &sink, &err));
    OK(qdp_buffer_empty(qdp_cpu(), QDP_COMPLEX64, (qdp_shape){2, {1, 4}}, false, NULL, &row, &err));
    OK(qdp_buffer_fill(row, 0.5, 0, NULL, &err));
    for (int i = 0; i < 2; i++) {
        OK(qdp_buffer_set_meta(row, i ? "{\"order\":\"big\"}" : "{\"order\":\"little\"}", &err));
        OK(qdp_sink_append_buffer(sink, row, &err));
    }
    OK(qdp_sink_commit(sink, &err));
    qdp_sink_close(sink);
    qdp_buffer_release(row);
    qdp_buffer *both = load("mixed.dlpack");
    EXPECT(qdp_buffer_meta(both) == NULL);
    qdp_buffer_release(both);
}

int main(void) {
    char folder[] = "/tmp/qdp-job-XXXXXX";
    EXPECT(mkdtemp(folder) && chdir(folder) == 0);
    qdp_set_quiet(true);
    EXPECT(close(STDOUT_FILENO) == 0);
    a_map_reuses_its_buffer_and_resumes();
    a_sink_keeps_no_order_of_mixed_rows();
    EXPECT(rmdir(folder) == 0);
    return 0;
}
