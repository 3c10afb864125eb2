/* The options of scalers, pipelines and Gram jobs. A row in a table here makes an option known to
 * Lua, Python, YAML and the command line. */
#include <math.h>
#include <string.h>

#include "base/errors.h"
#include "base/options.h"
#include "engine/measure/options.h"
#include "engine/method.h"
#include "job/checkpoint.h"
#include "job/pca.h"
#include "job/scaler.h"
#include "job/setup.h"
#include "qdp/gram_job.h"
#include "qdp/pipeline.h"

static void *second_member(qdp_option_input r) { return (char *)r.options + r.option->second; }

static qdp_status needs(const char *name, const char *other, qdp_error *err) {
    return qdp_with_option(err, qdp_fail(err, QDP_EINVAL, "%s needs `%s`", name, other), name);
}

/* ---- Scalers ---- */

static qdp_status read_range(qdp_option_input r, const qdp_value *value) {
    double *range = r.field;
    if (!qdp_value_is_list(value)) return qdp_wrong_type(r, value, "a list of two numbers");
    if (value->count != 2)
        return qdp_fail(r.err, QDP_EINVAL, "`range` must have 2 items, not %d", (int)value->count);
    for (r.item = 1; r.item <= 2; r.item++) {
        const qdp_value *end = &value->items[r.item - 1];
        if (end->kind != QDP_VALUE_NUMBER || !isfinite(end->number))
            return qdp_wrong_value(r, end, "a finite number");
        range[r.item - 1] = (double)end->number;
    }
    return qdp_check_scale_range(range, r.err);
}
static const qdp_option_type range_type = {"range", "list|number", .read = read_range};

static qdp_status check_scale(const void *options, qdp_error *err) {
    const qdp_scale_options *o = options;
    if (o->method != QDP_SCALE_STANDARD || o->range[0] == o->range[1])
        return qdp_check_scale_options(o, err);
    qdp_fail(err, QDP_EINVAL, "only the methods \"minmax\" and \"pca\" take a range");
    return qdp_with_option(err, QDP_EINVAL, "range");
}

static const qdp_option scale_rows[] = {
    {QDP_OPTION("method", qdp_choice_option, qdp_scale_options, method),
     .choices = qdp_scale_methods, .preset = {QDP_VALUE_TEXT, .text = "minmax"},
     .value_name = "NAME",
     .help = "scale to a range, to mean 0 and standard deviation 1, or to principal components"},
    {QDP_OPTION("range", range_type, qdp_scale_options, range), .value_name = "LOW,HIGH",
     .help = "where each column's least and greatest value go; for minmax 0,1 if left out"},
    {QDP_OPTION("components", qdp_integer_option, qdp_scale_options, components), .min = 1,
     .max = QDP_MOST_PCA_SIZE, .value_name = "N",
     .help = "the principal components that pca keeps"},
    {QDP_OPTION("clip", qdp_boolean_option, qdp_scale_options, clip),
     .help = "keep values beyond those of the fit within the range"},
    {0},
};
const qdp_option_table qdp_scale_option_table = {scale_rows, sizeof(qdp_scale_options),
                                                 check_scale};

/* ---- The types of a job's options ---- */

static void release_scaler(void *scaler) { qdp_scaler_release(scaler); }

static bool is_scale_option(const char *name) {
    for (const qdp_option *option = scale_rows; name && option->name; option++)
        if (strcmp(name, option->name) == 0) return true;
    return false;
}

/* A method or options to fit with go into the option's member. A fitted scaler, or the one in a
 * file, goes into the second member. A text names a file if it has a dot or a slash. */
static qdp_status read_scale(qdp_option_input r, const qdp_value *value) {
    qdp_scaler **fitted = (qdp_scaler **)second_member(r);
    const bool text = value->kind == QDP_VALUE_TEXT;
    if (value->kind == QDP_VALUE_SCALER) *fitted = qdp_scaler_retain(value->handle);
    if (value->kind == QDP_VALUE_PATH || (text && strpbrk(value->text, "./")))
        QDP_TRY(qdp_scaler_load(value->text, fitted, r.err));
    if (*fitted) return qdp_arena_adopt(r.arena, *fitted, release_scaler, r.err);

    if (!text && value->kind != QDP_VALUE_TABLE)
        return qdp_wrong_type(r, value, "a method, its options, a Scaler or a file");
    for (int64_t i = 0; i < value->count; i++) {
        if (is_scale_option(value->items[i].name)) continue;
        qdp_fail(r.err, QDP_EINVAL,
                 "the options in `scale` are `method`, `range`, `components` and `clip`, not %s",
                 value->items[i].name ? value->items[i].name : "a list");
        return qdp_with_cause(r.err, QDP_EINVAL, QDP_CAUSE_WRONG_TYPE);
    }
    const qdp_value method = {QDP_VALUE_TEXT, "method", .text = value->text};
    const qdp_value method_alone = {QDP_VALUE_TABLE, .items = &method, .count = 1};
    return qdp_options_read(&qdp_scale_option_table, text ? &method_alone : value, r.dialect,
                            r.arena, (void **)r.field, r.err);
}
static const qdp_option_type scale_type = {"scale", "string", .read = read_scale};

/* An index and a count, or a boolean for the second member: whether to follow the launcher. */
static qdp_status read_shard(qdp_option_input r, const qdp_value *value) {
    if (value->kind == QDP_VALUE_BOOLEAN) {
        *(bool *)second_member(r) = value->number != 0;
        return QDP_OK;
    }
    qdp_value pair[2];
    if (!qdp_value_pair(value, "index", "count", pair) || !qdp_value_is_integer(&pair[0]) ||
        !qdp_value_is_integer(&pair[1]) || pair[1].number < 1)
        return qdp_wrong_value(r, value, "an index from 0 and a count from 1, or a boolean");
    qdp_shard *shard = r.field;
    *shard = (qdp_shard){(int64_t)pair[0].number, (int64_t)pair[1].number};
    return qdp_shard_check(*shard, r.err);
}
static const qdp_option_type shard_type = {"shard", "boolean", .read = read_shard};

/* A seed, taken modulo 2^64, or false for no shuffle. */
static qdp_status read_seed(qdp_option_input r, const qdp_value *value) {
    qdp_job *job = r.options;
    if (value->kind == QDP_VALUE_BOOLEAN) {
        job->shuffle = false;
        if (value->number == 0) return QDP_OK;
        qdp_fail(r.err, QDP_EINVAL, "`shuffle` is a seed, such as the epoch's number, not %s",
                 r.dialect->booleans[1]);
        return qdp_with_cause(r.err, QDP_EINVAL, QDP_CAUSE_WRONG_TYPE);
    }
    const long double size = fabsl(value->number);
    if (!r.dialect->has_integers && size > QDP_LARGEST_COUNT && size <= 0x1p64L)
        return qdp_wrong_value(r, value, "at most 2^53 in size, since a larger one is rounded");
    QDP_TRY(qdp_check_integer(r, value));
    job->seed = (uint64_t)(value->number < 0 ? value->number + 0x1p64L : value->number);
    return QDP_OK;
}
static const qdp_option_type seed_type = {"seed", "integer|boolean", .read = read_seed};

/* In the struct zero stands for the default, so an interval of zero is stored as -1. */
static qdp_status read_interval(qdp_option_input r, const qdp_value *value) {
    if (value->kind != QDP_VALUE_NUMBER) return qdp_wrong_type(r, value, "a number of seconds");
    if (!(value->number >= 0)) return qdp_wrong_value(r, value, "at least 0");
    *(double *)r.field = value->number == 0 ? -1 : (double)value->number;
    return QDP_OK;
}
static const qdp_option_type interval_type = {"interval", "number", .read = read_interval};

/* ---- Rows that several tables have. `job` is the struct. ---- */

// clang-format off
#define SCALE(job)                                                                                 \
    QDP_OPTION("scale", scale_type, job, scale), .second = offsetof(job, scaler),                  \
        .value_name = "HOW", .help = "minmax, standard, pca, or a .dlpack file that holds a scaler"
#define SHARD(job)                                                                                 \
    QDP_OPTION("shard", shard_type, job, shard), .second = offsetof(job, follow_launcher),         \
        .value_name = "I/N",                                                                       \
        .help = "take share I of N, counted from 0; `off` takes all rows under a launcher too"
#define OUTPUT(job)                                                                                \
    QDP_OPTION("output", qdp_text_option, job, output), .path = true, .value_name = "OUT",         \
        .help = "the file to write; its name gives the format"
#define RESUME(job)                                                                                \
    QDP_OPTION("resume", qdp_boolean_option, job, resume),                                         \
        .help = "go on from the last checkpoint, if there is one"
#define CHECKPOINT(job)                                                                            \
    QDP_OPTION("checkpoint", interval_type, job, checkpoint_seconds), .value_name = "SECONDS"
// clang-format on

/* ---- Pipelines ---- */

static qdp_status check_pipeline(const void *options, qdp_error *err) {
    const qdp_job *job = options;
    return job->drop_last && !job->batch ? needs("drop_last", "batch", err) : QDP_OK;
}

/* The scaler, the labels' file and the shard are part of a job's identity too, but checkpoint.c
 * compares their settled values, and not the options as they were given. */
static const qdp_option job_rows[] = {
    {OUTPUT(qdp_job)},
    {QDP_OPTION("labels", qdp_text_option, qdp_job, labels), .path = true, .value_name = "FILE",
     .help = "write the labels here, as .csv or .npy"},
    {RESUME(qdp_job)},
    {CHECKPOINT(qdp_job), .help = "the time between checkpoints; chosen if left out"},
    /* qdp_batches_open writes no files, so it takes only the rows from here on. */
    {SCALE(qdp_job)},
    {QDP_OPTION("batch", qdp_integer_option, qdp_job, batch), .min = 1, .max = QDP_LARGEST_COUNT,
     .value_name = "ROWS", .help = "the rows in a batch; chosen if left out"},
    {QDP_OPTION("streams", qdp_integer_option, qdp_job, streams), .min = 1, .max = 64,
     .preset = {QDP_VALUE_NUMBER, .number = QDP_DEFAULT_STREAMS}, .value_name = "N",
     .help = "the batches that are under way at once"},
    {QDP_OPTION("shuffle", seed_type, qdp_job, seed), .given = offsetof(qdp_job, shuffle),
     .min = INT64_MIN, .max = UINT64_MAX, .identity = true, .value_name = "SEED",
     .help = "take the rows in a shuffled order"},
    {QDP_OPTION("drop_last", qdp_boolean_option, qdp_job, drop_last), .identity = true,
     .help = "leave out a last batch that is not full"},
    {SHARD(qdp_job)},
    {QDP_OPTION("measure", qdp_measure_option, qdp_job, measure), .identity = true,
     .value_name = "WHAT",
     .help = "in place of the states: bloch, probabilities[=0,2] or 'expectation=Z0,X0 Z2'"},
    {0},
};
_Static_assert(sizeof job_rows / sizeof *job_rows <= QDP_MOST_JOB_OPTIONS,
               "a job's identity has a hash for each option");
enum { ROWS_FOR_FILES = 4 };
const qdp_option_table qdp_run_option_table = {job_rows, sizeof(qdp_job), check_pipeline};
const qdp_option_table qdp_batches_option_table = {job_rows + ROWS_FOR_FILES, sizeof(qdp_job),
                                                   check_pipeline};

/* ---- Gram matrices ---- */

static qdp_status check_gram(const void *options, qdp_error *err) {
    const qdp_gram_job *job = options;
    if (job->matrix.gamma != 0 && job->matrix.kernel != QDP_PROJECTED_KERNEL) {
        qdp_fail(err, QDP_EINVAL, "only the kernel \"projected\" takes `gamma`");
        return qdp_with_option(err, QDP_EINVAL, "gamma");
    }
    if (job->output) return QDP_OK;
    if (job->shard.count || job->follow_launcher) return needs("shard", "output", err);
    if (job->resume) return needs("resume", "output", err);
    return job->checkpoint_seconds != 0 ? needs("checkpoint", "output", err) : QDP_OK;
}

static qdp_status read_positive(qdp_option_input r, const qdp_value *value) {
    if (value->kind != QDP_VALUE_NUMBER) return qdp_wrong_type(r, value, "a number");
    const double number = *(double *)r.field = (double)value->number;
    if (number > 0 && isfinite(number)) return QDP_OK;
    return qdp_wrong_value(r, value, "a finite number above 0");
}
static const qdp_option_type positive_type = {"positive", "number", .read = read_positive};

static const char *const kernels[] = {"fidelity", "projected", NULL};

static const qdp_option gram_rows[] = {
    {OUTPUT(qdp_gram_job)},
    {RESUME(qdp_gram_job)},
    {CHECKPOINT(qdp_gram_job), .help = "the time between checkpoints; 30 if left out"},
    {SCALE(qdp_gram_job)},
    {SHARD(qdp_gram_job)},
    {QDP_OPTION("kernel", qdp_choice_option, qdp_gram_job, matrix.kernel), .choices = kernels,
     .preset = {QDP_VALUE_TEXT, .text = "fidelity"}, .value_name = "NAME",
     .help = "squared overlaps, or `projected`: a Gaussian kernel on the Bloch vectors"},
    {QDP_OPTION("gamma", positive_type, qdp_gram_job, matrix.gamma), .value_name = "G",
     .help = "the projected kernel is exp(-G * squared distance); 1 if left out"},
    {QDP_OPTION("tolerance", positive_type, qdp_gram_job, matrix.tolerance), .value_name = "ERROR",
     .help = "the largest error allowed in an entry; from 1e-3 on, a GPU is faster"},
    {QDP_OPTION("shots", qdp_integer_option, qdp_gram_job, matrix.shots), .min = 1,
     .max = QDP_MOST_SHOTS, .value_name = "N", .help = "add the noise of so many measurements"},
    {QDP_OPTION("seed", qdp_integer_option, qdp_gram_job, matrix.seed),
     .given = offsetof(qdp_gram_job, seeded), .max = QDP_LARGEST_COUNT, .value_name = "SEED",
     .help = "of the shots; left out, every run draws anew"},
    {QDP_OPTION("method", qdp_choice_option, qdp_gram_job, matrix.method), .choices = qdp_methods,
     .preset = {QDP_VALUE_TEXT, .text = "auto"}, .value_name = "NAME",
     .help = "by the `states`, by the `chain` engine, or with `auto` by the cheaper"},
    {0},
};
const qdp_option_table qdp_gram_option_table = {gram_rows, sizeof(qdp_gram_job), check_gram};

const qdp_option_table *qdp_find_option_table(const char *name) {
    if (strcmp(name, "source") == 0) return &qdp_source_option_table;
    if (strcmp(name, "scale") == 0) return &qdp_scale_option_table;
    if (strcmp(name, "batches") == 0) return &qdp_batches_option_table;
    if (strcmp(name, "words") == 0) return &qdp_words_option_table;
    if (strcmp(name, "run") == 0) return &qdp_run_option_table;
    return strcmp(name, "gram") == 0 ? &qdp_gram_option_table : NULL;
}
