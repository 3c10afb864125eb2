/* A bad row keeps its cause and its number however late it is raised, and so does an errno. */
#include <errno.h>
#include <jansson.h>
#include <unistd.h>

#include "expect.h"

enum { ROWS = 40, BAD_ROW = 27 };

#define RAISES_ROW(call, number)                                                                   \
    EXPECT((call) == QDP_EDATA && err.cause == QDP_CAUSE_BAD_ROW && err.row == (number))

static qdp_encoder *encoder;
static qdp_stream *stream;
static qdp_buffer *data, *states;

static void enqueue_encode(int64_t first_row) {
    const qdp_encode_options options = {
        .call = {stream, states}, .first_row = first_row, .origin = "rows"};
    qdp_buffer *result = NULL;
    OK(qdp_encode(encoder, data, &options, &result, &err));
    qdp_buffer_release(result);
}

static void every_wait_gives_the_row(qdp_device *device) {
    enqueue_encode(0);
    RAISES_ROW(qdp_buffer_wait(states, &err), BAD_ROW);
    enqueue_encode(100);
    RAISES_ROW(qdp_stream_synchronize(stream, &err), 100 + BAD_ROW);
    qdp_graph *graph = NULL;
    OK(qdp_capture_begin(stream, &err));
    enqueue_encode(0);
    OK(qdp_capture_end(stream, &graph, &err));
    OK(qdp_graph_launch(graph, NULL, &err));
    RAISES_ROW(qdp_device_synchronize(device, &err), BAD_ROW);
    qdp_graph_release(graph);
}

static void a_writer_keeps_the_row(const char *path) {
    qdp_writer *writer = NULL;
    OK(qdp_writer_open(path, NULL, &writer, &err));
    enqueue_encode(0);
    const qdp_status appended = qdp_writer_append(writer, states, stream, &err);
    EXPECT(appended == QDP_OK || appended == QDP_EDATA);
    for (int call = 0; call < 2; call++) RAISES_ROW(qdp_writer_commit(writer, &err), BAD_ROW);
    qdp_writer_close(writer);
}

static qdp_status lend_encoder(void *context, int64_t width, qdp_encoder **out, qdp_error *error) {
    (void)context, (void)width, (void)error;
    *out = encoder;
    return QDP_OK;
}

static void a_pipeline_gives_the_row_of_its_source(bool shuffle) {
    const qdp_job job = {.data = data,
                         .hooks.encoder = lend_encoder,
                         .kind = QDP_AMPLITUDE,
                         .batch = 8,
                         .shuffle = shuffle};
    qdp_batches *batches = NULL;
    const qdp_batch *batch = NULL;
    OK(qdp_batches_open(&job, &batches, &err));
    while (qdp_batches_next(batches, &batch, &err) == QDP_OK) EXPECT(batch);
    err = (qdp_error){0};
    RAISES_ROW(qdp_batches_next(batches, &batch, &err), BAD_ROW);
    qdp_batches_close(batches);
}

/* The lane's name is not UTF-8, and both names need escapes. */
static void a_trace_is_json_whatever_its_names(const char *path) {
    OK(qdp_trace_start(path, &err));
    const double now = qdp_now();
    qdp_trace_add(&(qdp_trace_span){"caf\xe9\n", "\"read\"", now, now + 0.25, 4, 2});
    OK(qdp_trace_stop(&err));
    json_t *trace = json_load_file(path, 0, NULL);
    const char *lane = NULL, *name = NULL;
    double duration = 0;
    int first_row = 0;
    EXPECT(json_unpack(trace, "{s[{} {s{ss}} {ss sF s{si}}!]}", "traceEvents", "args", "name",
                       &lane, "name", &name, "dur", &duration, "args", "first row",
                       &first_row) == 0);
    EXPECT(!strcmp(lane, "caf\xc3\xa9\n") && !strcmp(name, "\"read\""));
    EXPECT(duration > 249999 && duration < 250001 && first_row == 5);
    json_decref(trace);
    EXPECT(unlink(path) == 0);
}

int main(void) {
    char folder[] = "/tmp/qdp-cause-XXXXXX";
    EXPECT(mkdtemp(folder) && chdir(folder) == 0);
    qdp_device *device = NULL;
    OK(qdp_device_open(NULL, &device, &err));
    const qdp_encoder_config config = {
        .device = device, .kind = QDP_AMPLITUDE, .qubits = 1, .dtype = QDP_COMPLEX64};
    const qdp_shape shape = {2, {ROWS, 2}};
    qdp_buffer *bad = NULL;
    OK(qdp_encoder_create(&config, &encoder, &err));
    OK(qdp_stream_open(device, 0, &stream, &err));
    OK(qdp_buffer_empty(device, QDP_FLOAT64, shape, false, NULL, &data, &err));
    OK(qdp_buffer_empty(device, QDP_COMPLEX64, shape, false, NULL, &states, &err));
    OK(qdp_buffer_fill(data, 1, 0, NULL, &err));
    OK(qdp_buffer_rows(data, BAD_ROW, 1, &bad, &err));
    OK(qdp_buffer_fill(bad, 0, 0, NULL, &err));

    every_wait_gives_the_row(device);
    a_writer_keeps_the_row("states.npy");
    a_pipeline_gives_the_row_of_its_source(false);
    a_pipeline_gives_the_row_of_its_source(true);
    a_trace_is_json_whatever_its_names("trace.json");
    EXPECT(qdp_trace_start("missing/trace.json", &err) == QDP_EIO);
    EXPECT(err.cause == QDP_CAUSE_SYSTEM && err.system_error == ENOENT);

    qdp_buffer_release(bad);
    qdp_buffer_release(states);
    qdp_buffer_release(data);
    qdp_stream_release(stream);
    qdp_encoder_release(encoder);
    EXPECT(rmdir(folder) == 0);
    return 0;
}
