/* A libFuzzer target that stops a job, damages its checkpoint and resumes it. An input that is a
 * JSON object replaces only the members that it has, so that the job's hashes stay right. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "job/checkpoint.h"
#include "qdp.h"

enum { ROWS = 8, WIDTH = 2, BATCH = 2, STOP_AT = 4, FILES = 3 };

#define OUTPUT "out.dlpack"
#define CHECKPOINT OUTPUT ".checkpoint"

/* The files that the stopped job left. */
static struct {
    const char *name;
    char bytes[8192];
    size_t size;
} stopped[FILES] = {{.name = OUTPUT ".partial"},
                    {.name = CHECKPOINT},
                    {.name = CHECKPOINT QDP_BAD_ROWS_SUFFIX ".partial"}};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/dev/shm/qdp-fuzz-XXXXXX"; /* where syncing costs nothing */
static qdp_recipe *recipe;
static qdp_buffer *rows;

static void require(bool fine) {
    if (!fine) abort();
}

static qdp_status lend_encoder(void *stops, int64_t width, qdp_encoder **out, qdp_error *err) {
    (void)stops;
    return qdp_recipe_encoder(recipe, qdp_cpu(), width, out, err);
}

static qdp_status pass_on(void *stops, const qdp_batch *batch, qdp_buffer **out, qdp_error *err) {
    if (*(bool *)stops && batch->first == STOP_AT) return qdp_fail(err, QDP_EINVAL, "stopped");
    *out = qdp_buffer_retain(batch->states);
    return QDP_OK;
}

static qdp_status run(bool stops) {
    const qdp_job job = {.data = rows,
                         .hooks = {.context = &stops, .encoder = lend_encoder, .map = pass_on},
                         .kind = QDP_CIRCUIT,
                         .batch = BATCH,
                         .output = OUTPUT,
                         .resume = true,
                         .checkpoint_seconds = -1,
                         .map_variables = "{\"word\": \"Z0\"}"};
    qdp_report report;
    qdp_error err;
    QDP_TRY(qdp_run(&job, &report, &err));
    require(report.rows == ROWS);
    free(qdp_report_text(&report));
    qdp_report_free(&report);
    return QDP_OK;
}

static void remove_folder(void) {
    for (int i = 0; i < FILES; i++) unlink(stopped[i].name);
    rmdir(folder);
}

/* The second row is bad, so that the checkpoint has a file of bad rows. */
static void stop_a_job(void) {
    require(mkdtemp(folder) && chdir(folder) == 0 && atexit(remove_folder) == 0);
    const char *spec = "{\"encoding\": \"angle\", \"bad_rows\": \"nan\"}";
    const qdp_shape shape = {2, {ROWS, WIDTH}};
    require(!qdp_recipe_create(spec, NULL, &recipe, NULL));
    require(!qdp_buffer_empty(qdp_cpu(), QDP_FLOAT64, shape, false, NULL, &rows, NULL));
    double *values = qdp_buffer_layout(rows)->data;
    for (int i = 0; i < ROWS * WIDTH; i++) values[i] = i == WIDTH ? (double)NAN : i;
    require(run(true) == QDP_EINVAL);
    for (int i = 0; i < FILES; i++) {
        FILE *file = fopen(stopped[i].name, "re");
        require(file);
        stopped[i].size = fread(stopped[i].bytes, 1, sizeof stopped[i].bytes, file);
        require(feof(file) && fclose(file) == 0);
    }
}

static void write_file(const char *name, const void *bytes, size_t size) {
    FILE *file = fopen(name, "we");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static void damage_checkpoint(const uint8_t *data, size_t size) {
    json_t *saved = json_load_file(CHECKPOINT, 0, NULL);
    json_t *changes = json_loadb((const char *)data, size, 0, NULL);
    if (json_object_update_recursive(saved, changes) == 0) json_dump_file(saved, CHECKPOINT, 0);
    else write_file(CHECKPOINT, data, size);
    json_decref(saved);
    json_decref(changes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!recipe) stop_a_job();
    for (int i = 0; i < FILES; i++) write_file(stopped[i].name, stopped[i].bytes, stopped[i].size);
    damage_checkpoint(data, size);
    (void)run(false);
    unlink(OUTPUT);
    return 0;
}
