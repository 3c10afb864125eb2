/* Fails each allocation and each back-end call of some jobs in turn. A job must then end with an
 * error or with the right result, and leave no memory, stream, descriptor or output behind. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "faults/faults.h"
#include "qdp/dlpack.h"

enum { ROWS = 6, WIDTH = 4, MOST_HELD = 32, SECONDS_A_RUN = 60 };

static const char ZZ[] = "{\"encoding\": \"qiskit.zz\"}", ANGLE[] = "{\"encoding\": \"angle\"}";
static const char AMPLITUDE[] = "{\"encoding\": \"amplitude\", \"bad_rows\": \"nan\"}";
static const char REUPLOAD[] = "{\"encoding\": \"reupload\"}";
static const char FROM_AMPLITUDES[] =
    "{\"encoding\": \"pennylane.strongly_entangling\", \"embedding\": \"amplitude\"}";

static qdp_device *device;
static qdp_recipe *zz, *angle, *amplitude;
static char output[64], labels[64];

/* All that a job acquires, so that it can return at its first failure. */
typedef struct {
    qdp_buffer *buffers[MOST_HELD];
    int count;
    qdp_stream *streams[2];
    qdp_event *events[2];
    qdp_graph *graph;
    qdp_recipe *recipe;
    qdp_encoder *weighted;
    qdp_source *source;
    qdp_writer *writer;
    uint64_t digest;
    qdp_error error;
} job;

static int lent; /* buffers whose deleter has yet to run */
static void give_back(void *unused) { (void)unused, lent--; }

static qdp_buffer **fresh(job *j) { return &j->buffers[j->count++]; }
static qdp_buffer *last(const job *j) { return j->buffers[j->count - 1]; }

static qdp_status digest_last(job *j) {
    const size_t bytes = qdp_buffer_nbytes(last(j));
    static unsigned char values[8 << 20];
    QDP_TRY(qdp_buffer_read(last(j), values, &j->error));
    for (size_t i = 0; i < bytes; i += 1 + i / 1024) j->digest = j->digest * 31 + values[i];
    return QDP_OK;
}

static qdp_status start(job *j, qdp_device *place) {
    for (int i = 0; i < 2; i++) QDP_TRY(qdp_stream_open(device, 0, &j->streams[i], &j->error));
    QDP_TRY(qdp_buffer_empty(place, QDP_FLOAT64, (qdp_shape){2, {ROWS, WIDTH}}, false, NULL,
                             fresh(j), &j->error));
    return qdp_buffer_random(last(j), 1, 0, 1, NULL, &j->error);
}

static qdp_status encode(job *j, qdp_recipe *recipe, qdp_buffer *data, qdp_stream *stream) {
    qdp_encoder *encoder = NULL;
    QDP_TRY(qdp_recipe_encoder(recipe, device, WIDTH, &encoder, &j->error));
    return qdp_encode(encoder, data, &(qdp_encode_options){.call.stream = stream}, fresh(j),
                      &j->error);
}

static qdp_status across_streams(job *j) {
    qdp_error *err = &j->error;
    QDP_TRY(start(j, qdp_cpu()));
    const qdp_call first = {j->streams[0], NULL}, second = {j->streams[1], NULL};
    for (int i = 0; i < 2; i++) QDP_TRY(qdp_event_open(device, true, &j->events[i], err));
    QDP_TRY(qdp_stream_record(first.stream, j->events[0], err));
    QDP_TRY(qdp_stream_delay(first.stream, 1, err));
    QDP_TRY(encode(j, zz, j->buffers[0], first.stream));
    QDP_TRY(qdp_buffer_take(j->buffers[1], (int64_t[]){5, 0, 0}, 3, &second, fresh(j), err));
    QDP_TRY(qdp_buffer_concat(&j->buffers[1], 2, &first, fresh(j), err));
    QDP_TRY(qdp_stream_record(first.stream, j->events[1], err));
    QDP_TRY(qdp_stream_wait_event(second.stream, j->events[1], err));
    QDP_TRY(qdp_buffer_to(j->buffers[3], qdp_cpu(), QDP_COMPLEX128, &second, fresh(j), err));
    double ms;
    bool done;
    QDP_TRY(qdp_stream_done(first.stream, &done, err));
    QDP_TRY(qdp_event_elapsed(j->events[0], j->events[1], &ms, err));
    QDP_TRY(qdp_stream_synchronize(second.stream, err));
    QDP_TRY(qdp_device_synchronize(device, err));
    return digest_last(j);
}

static qdp_status through_staging(job *j) {
    const qdp_shape shape = {2, {20000, WIDTH}};
    QDP_TRY(qdp_buffer_empty(qdp_cpu(), QDP_FLOAT64, shape, false, NULL, fresh(j), &j->error));
    QDP_TRY(qdp_buffer_random(last(j), 1, 0, 1, NULL, &j->error));
    QDP_TRY(encode(j, amplitude, last(j), NULL));
    return digest_last(j);
}

static qdp_status through_dlpack(job *j) {
    static double values[WIDTH] = {1, 2, 3, 4};
    QDP_TRY(start(j, device));
    lent++;
    const qdp_layout layout = {qdp_cpu(), values, QDP_FLOAT64, {1, {WIDTH}}, {1}, false, true};
    QDP_TRY(qdp_buffer_wrap(&layout, give_back, NULL, NULL, fresh(j), &j->error));
    QDP_TRY(encode(j, angle, last(j), j->streams[0]));
    struct DLManagedTensorVersioned *tensor = NULL;
    QDP_TRY(qdp_buffer_export(last(j), &(qdp_consumer){j->streams[1], false}, &tensor, &j->error));
    QDP_TRY(qdp_buffer_import(tensor, j->streams[1], fresh(j), &j->error));
    return digest_last(j);
}

static qdp_status in_a_graph(job *j) {
    QDP_TRY(start(j, device));
    QDP_TRY(qdp_capture_begin(j->streams[0], &j->error));
    const qdp_status captured = encode(j, zz, j->buffers[0], j->streams[0]);
    const qdp_status ended = qdp_capture_end(j->streams[0], &j->graph, captured ? NULL : &j->error);
    QDP_TRY(captured);
    QDP_TRY(ended);
    for (int i = 0; i < 2; i++) QDP_TRY(qdp_graph_launch(j->graph, j->streams[i], &j->error));
    return digest_last(j);
}

static qdp_status from_a_new_recipe(job *j) {
    QDP_TRY(start(j, device));
    QDP_TRY(qdp_recipe_create(ZZ, NULL, &j->recipe, &j->error));
    QDP_TRY(encode(j, j->recipe, last(j), NULL));
    return digest_last(j);
}

static qdp_status measured_from_data(job *j) {
    qdp_error *err = &j->error;
    QDP_TRY(start(j, device));
    const qdp_pauli_sum sum = {(qdp_pauli_term[]){{"X0 Y1", 0.5}, {"Z1", -1}}, 2};
    const qdp_measurement noisy = {QDP_EXPECTATION, &sum, .count = 1, .shots = 9};
    const qdp_gram_options options[] = {{QDP_PROJECTED_KERNEL, .shots = 9}, {.shots = 9}};
    qdp_recipe *recipes[] = {zz, angle};
    for (int i = 0; i < 2; i++) {
        qdp_encoder *encoder = NULL;
        QDP_TRY(qdp_recipe_encoder(recipes[i], device, WIDTH, &encoder, err));
        QDP_TRY(qdp_measure_data(encoder, j->buffers[0], &noisy, NULL, fresh(j), err));
        QDP_TRY(digest_last(j));
        QDP_TRY(qdp_gram_with(encoder, j->buffers[0], NULL, &options[i], NULL, fresh(j), err));
        QDP_TRY(digest_last(j));
    }
    return QDP_OK;
}

/* The recipe is new and has weights, so that the chain's encoder and its view are made too. */
static qdp_status by_the_chain(job *j) {
    qdp_error *err = &j->error;
    QDP_TRY(start(j, device));
    qdp_encoder *encoder = NULL, *weighted = NULL;
    QDP_TRY(qdp_recipe_create(REUPLOAD, NULL, &j->recipe, err));
    QDP_TRY(qdp_recipe_encoder(j->recipe, device, WIDTH, &encoder, err));
    QDP_TRY(qdp_buffer_empty(device, QDP_FLOAT32, qdp_encoder_get_config(encoder)->weight_shape,
                             false, NULL, fresh(j), err));
    QDP_TRY(qdp_buffer_fill(last(j), 0.5, 0, NULL, err));
    QDP_TRY(qdp_encoder_with_weights(encoder, last(j), &weighted, err));
    const qdp_measurement bloch = {QDP_BLOCH, .method = QDP_METHOD_CHAIN};
    const qdp_status status =
        qdp_measure_data(weighted, j->buffers[0], &bloch, NULL, fresh(j), err);
    qdp_encoder_release(weighted);
    QDP_TRY(status);
    QDP_TRY(digest_last(j));
    const qdp_gram_options options = {.method = QDP_METHOD_CHAIN};
    QDP_TRY(qdp_gram_with(encoder, j->buffers[0], NULL, &options, NULL, fresh(j), err));
    return digest_last(j);
}

static qdp_status measured(job *j) {
    qdp_error *err = &j->error;
    QDP_TRY(start(j, device));
    QDP_TRY(encode(j, zz, j->buffers[0], NULL));
    qdp_buffer *states = last(j);
    QDP_TRY(qdp_expectation(states, (const char *[]){"X0 Y1"}, 1, NULL, fresh(j), err));
    QDP_TRY(digest_last(j));
    QDP_TRY(qdp_sample(states, 3, 1, 0, NULL, fresh(j), err));
    QDP_TRY(digest_last(j));
    qdp_recipe *recipes[] = {zz, angle, amplitude};
    qdp_encoder *encoder = NULL;
    for (int i = 0; i < 3; i++) {
        QDP_TRY(qdp_recipe_encoder(recipes[i], device, WIDTH, &encoder, err));
        QDP_TRY(qdp_gram(encoder, j->buffers[0], NULL, NULL, fresh(j), err));
        QDP_TRY(digest_last(j));
    }
    qdp_gram_report report;
    QDP_TRY(qdp_gram_to_file(encoder, j->buffers[0], NULL, &(qdp_gram_job){.output = output},
                             &report, err));
    free(report.output);
    return QDP_OK;
}

/* The result serves as its own cotangent. */
static qdp_status pull_back(job *j, qdp_encoder *encoder, qdp_result result) {
    const qdp_encode_options forward = {.call.stream = j->streams[0]};
    const qdp_pullback_options backward = {.stream = j->streams[1]};
    qdp_gradients found = {0};
    QDP_TRY(qdp_compute(encoder, &result, &forward, fresh(j), &j->error));
    QDP_TRY(qdp_pullback(encoder, &result, last(j), &backward, &found, &j->error));
    qdp_buffer *const gradients[] = {found.weights, found.x, found.y};
    qdp_status status = QDP_OK;
    for (int i = 0; i < 3; i++) {
        if (!gradients[i]) continue;
        *fresh(j) = gradients[i];
        if (status == QDP_OK) status = digest_last(j);
    }
    return status;
}

/* The recipe is new, since an encoder compiles its programs for gradients at the first pullback. */
static qdp_status differentiate(job *j, const char *spec) {
    qdp_error *err = &j->error;
    qdp_encoder *encoder = NULL;
    QDP_TRY(start(j, device));
    QDP_TRY(qdp_recipe_create(spec, NULL, &j->recipe, err));
    QDP_TRY(qdp_recipe_encoder(j->recipe, device, WIDTH, &encoder, err));
    const qdp_encoder_config *config = qdp_encoder_get_config(encoder);
    qdp_buffer *x = last(j), *weights = NULL;
    if (config->weights) {
        QDP_TRY(qdp_buffer_empty(qdp_cpu(), QDP_FLOAT32, config->weight_shape, false, NULL,
                                 fresh(j), err));
        weights = last(j);
        QDP_TRY(qdp_buffer_random(weights, 2, 0, 1, NULL, err));
    }
    QDP_TRY(qdp_encoder_with_weights(encoder, weights, &j->weighted, err));
    const qdp_pauli_sum sum = {(qdp_pauli_term[]){{"X0 Y1", 0.5}, {"Z1", -1}}, 2};
    const qdp_measurement words = {QDP_EXPECTATION, &sum, .count = 1};
    const qdp_measurement marginal = {QDP_PROBABILITIES, .qubits = (int[]){1}, .count = 1};
    const qdp_gram_options fidelity = {0}, projected = {.kernel = QDP_PROJECTED_KERNEL};
    const qdp_result results[] = {{.x = x},
                                  {x, .measurement = &words},
                                  {x, .measurement = &marginal},
                                  {x, .gram = &fidelity, .y = x},
                                  {x, .gram = &projected}};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        QDP_TRY(pull_back(j, j->weighted, results[i]));
    return QDP_OK;
}

static qdp_status gradients_of_a_circuit(job *j) { return differentiate(j, REUPLOAD); }
static qdp_status gradients_of_a_product(job *j) { return differentiate(j, ANGLE); }
static qdp_status gradients_from_amplitudes(job *j) { return differentiate(j, FROM_AMPLITUDES); }

/* Solves (x^T x) w = the columns' sums, finds the eigenvalues of x^T x, and steps along them. */
static qdp_status through_arithmetic(job *j) {
    qdp_error *err = &j->error;
    QDP_TRY(start(j, qdp_cpu()));
    const qdp_call first = {j->streams[0], NULL}, second = {j->streams[1], NULL};
    qdp_buffer **b = j->buffers;
    const qdp_array_value half = {.number = 0.5};
    QDP_TRY(
        qdp_apply(QDP_MATH_SUB, (qdp_array_value){.buffer = b[0]}, half, &first, fresh(j), err));
    QDP_TRY(qdp_buffer_transpose(b[1], fresh(j), err));
    QDP_TRY(qdp_matmul(b[2], b[1], &second, fresh(j), err));
    QDP_TRY(qdp_reduce(QDP_REDUCE_SUM, b[1], 0, &first, fresh(j), err));
    QDP_TRY(qdp_solve(b[3], b[4], &first, fresh(j), err));
    qdp_buffer **values = fresh(j);
    QDP_TRY(qdp_eigh(b[3], second.stream, values, fresh(j), err));
    QDP_TRY(qdp_buffer_empty(device, QDP_FLOAT64, (qdp_shape){2, {3, WIDTH}}, false, NULL, fresh(j),
                             err));
    QDP_TRY(qdp_buffer_fill(last(j), 0, 0, NULL, err));
    const qdp_adam_options adam = {0.1, 0.9, 0.999, 1e-8};
    QDP_TRY(qdp_adam_step(b[5], *values, last(j), &adam, first.stream, err));
    QDP_TRY(qdp_apply(QDP_MATH_EXP, (qdp_array_value){.buffer = b[5]}, half, NULL, fresh(j), err));
    return digest_last(j);
}

static qdp_status load(job *j, const char *path, const qdp_source_options *options) {
    qdp_source_close(j->source);
    j->source = NULL;
    QDP_TRY(qdp_source_open(path, options, &j->source, &j->error));
    QDP_TRY(qdp_source_load(j->source, -1, NULL, fresh(j), &j->error));
    return digest_last(j);
}

static qdp_status from_each_format(job *j) {
    static const char *const names[] = {
        "fortran.npy",          "one.npz",           "view.pt",  "plain.safetensors",
        "images-idx3-ubyte.gz", "excel-unicode.txt", "title.csv"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char path[512];
        (void)snprintf(path, sizeof path, "%s/files/%s", QDP_TEST_DATA, names[i]);
        QDP_TRY(load(j, path, NULL));
    }
    return QDP_OK;
}

static qdp_status lend_encoder(void *unused, int64_t width, qdp_encoder **out, qdp_error *err) {
    (void)unused;
    return qdp_recipe_encoder(zz, device, width, out, err);
}

static qdp_status in_a_pipeline(job *j) {
    const qdp_source_options options = {.label = &(qdp_column){.name = "kind"}};
    QDP_TRY(qdp_source_open(QDP_TEST_DATA "/files/labelled.csv", &options, &j->source, &j->error));
    const qdp_job run = {.source = j->source,
                         .hooks.encoder = lend_encoder,
                         .kind = QDP_CIRCUIT,
                         .scale = &(qdp_scale_options){0},
                         .batch = 2,
                         .output = output,
                         .labels = labels,
                         .checkpoint_seconds = -1};
    qdp_report report;
    QDP_TRY(qdp_run(&run, &report, &j->error));
    qdp_report_free(&report);
    return load(j, output, NULL);
}

static qdp_status through_a_writer(job *j) {
    QDP_TRY(start(j, device));
    QDP_TRY(qdp_writer_open(output, NULL, &j->writer, &j->error));
    for (int i = 0; i < 2; i++)
        QDP_TRY(qdp_writer_append(j->writer, last(j), j->streams[i], &j->error));
    QDP_TRY(qdp_writer_commit(j->writer, &j->error));
    return load(j, output, NULL);
}

static void finish(job *j) {
    qdp_writer_close(j->writer);
    qdp_source_close(j->source);
    qdp_graph_release(j->graph);
    qdp_encoder_release(j->weighted);
    qdp_recipe_release(j->recipe);
    for (int i = 0; i < j->count; i++) qdp_buffer_release(j->buffers[i]);
    for (int i = 0; i < 2; i++) {
        qdp_event_release(j->events[i]);
        qdp_stream_release(j->streams[i]);
    }
}

static int count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder) abort();
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

/* What is wrong with the state that a job left, or NULL. An output under its name must be whole. */
static const char *check_remains(int descriptors) {
    static qdp_error err;
    if (qdp_synchronize_all(&err) != QDP_OK) return err.text;
    char *facts = NULL;
    if (access(output, F_OK) == 0 && qdp_inspect(output, NULL, true, &facts, &err)) return err.text;
    free(facts);
    (void)unlink(output);
    const qdp_device_stats own = qdp_device_get_stats(device),
                           host = qdp_device_get_stats(qdp_cpu());
    if (own.live_bytes || host.live_bytes) return "memory is still held";
    if (own.live_streams || host.live_streams) return "a stream is still open";
    if (lent) return "a deleter did not run exactly once";
    return descriptors && count_descriptors() != descriptors ? "a descriptor is still open" : NULL;
}

static bool survives(const char *name, qdp_status (*body)(job *)) {
    job clean = {0};
    const qdp_status status = body(&clean);
    finish(&clean);
    const char *fault = status == QDP_OK ? check_remains(0) : clean.error.text;
    const int descriptors = count_descriptors();
    long call = 0;
    job j = {0};
    for (bool struck = true; struck && !fault; call++) {
        j = (job){0};
        alarm(SECONDS_A_RUN);
        faults_arm(call);
        const bool failed = body(&j) != QDP_OK;
        finish(&j);
        struck = faults_disarm();
        if (failed && (!struck || !*j.error.text)) fault = "an error has no cause or no message";
        else if (!failed && j.digest != clean.digest) fault = "the result is wrong, with no error";
        else fault = check_remains(descriptors);
    }
    if (fault) printf("%s, failing call %ld: %s (%s)\n", name, call - 1, fault, j.error.text);
    else
        printf("%s on %s: survives the failure of each of %ld calls\n", name,
               qdp_device_name(device), call - 1);
    return !fault && call > 1;
}

int main(void) {
    char folder[] = "/tmp/qdp-faults-XXXXXX";
    qdp_error err = {.text = "no temporary folder"};
    if (!mkdtemp(folder) || qdp_device_open(NULL, &device, &err) ||
        qdp_recipe_create(ZZ, NULL, &zz, &err) || qdp_recipe_create(ANGLE, NULL, &angle, &err) ||
        qdp_recipe_create(AMPLITUDE, NULL, &amplitude, &err)) {
        puts(err.text);
        return 1;
    }
    (void)snprintf(output, sizeof output, "%s/out.dlpack", folder);
    (void)snprintf(labels, sizeof labels, "%s/labels.csv", folder);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    qdp_set_quiet(true);
    faults_install(qdp_cpu());
    if (device != qdp_cpu()) faults_install(device);

    int failures = 0;
#define RUN(body) failures += !survives(#body, body)
    RUN(across_streams);
    RUN(through_staging);
    RUN(through_dlpack);
    RUN(in_a_graph);
    RUN(from_a_new_recipe);
    RUN(measured);
    RUN(measured_from_data);
    RUN(by_the_chain);
    RUN(gradients_of_a_circuit);
    RUN(gradients_of_a_product);
    RUN(gradients_from_amplitudes);
    RUN(through_arithmetic);
    RUN(from_each_format);
    RUN(through_a_writer);
    RUN(in_a_pipeline); /* last: its whole run takes up the checkpoints that the others left */

    qdp_recipe_release(zz);
    qdp_recipe_release(angle);
    qdp_recipe_release(amplitude);
    (void)unlink(labels);
    if (rmdir(folder) != 0) printf("files are left in %s\n", folder), failures++;
    return failures != 0;
}
