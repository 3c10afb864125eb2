#include "job/collisions.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/paths.h"
#include "io/same_file.h"
#include "io/shard_names.h"
#include "job/scaler.h"

enum { MOST_TARGETS = 10 };

/* Every file that the job writes or removes. */
typedef struct {
    struct target {
        char *path;        /* with symbolic links followed */
        const char *given; /* the output or the labels, which it is written for */
        bool exists;
        struct stat about;
    } items[MOST_TARGETS];
    int count;
} target_list;

static void add_target(target_list *targets, char *path, const char *given) {
    struct target *target = &targets->items[targets->count++];
    target->path = path;
    target->given = given;
    target->exists = stat(path, &target->about) == 0;
}

/* Adds NAME + SUFFIX and its partial file. A path that leads nowhere fails when it is opened. */
static qdp_status add_file(target_list *targets, const char *name, const char *suffix,
                           const char *given, qdp_error *err) {
    if (!name) return QDP_OK;
    char whole[2 * PATH_MAX], *partial = NULL;
    (void)snprintf(whole, sizeof whole, "%s%s", name, suffix);
    char *path = qdp_resolve_path(whole);
    if (!path) return errno == ENOMEM ? qdp_no_host_memory(err) : QDP_OK;
    add_target(targets, path, given);
    if (asprintf(&partial, "%s.partial", path) < 0) return qdp_no_host_memory(err);
    add_target(targets, partial, given);
    return QDP_OK;
}

static qdp_status list_targets(const qdp_outputs *outputs, target_list *targets, qdp_error *err) {
    const char *main = outputs->output ? outputs->output : outputs->labels;
    QDP_TRY(add_file(targets, outputs->path, "", outputs->output, err));
    QDP_TRY(add_file(targets, outputs->label_path, "", outputs->labels, err));
    QDP_TRY(add_file(targets, outputs->label_path, ".spool", outputs->labels, err));
    QDP_TRY(add_file(targets, outputs->checkpoint_path, "", main, err));
    return add_file(targets, outputs->checkpoint_path, QDP_BAD_ROWS_SUFFIX, main, err);
}

static bool is_target(const struct target *target, const struct stat *file) {
    return target->exists && target->about.st_dev == file->st_dev &&
           target->about.st_ino == file->st_ino;
}

static qdp_status check_among_themselves(const target_list *targets, qdp_error *err) {
    const struct target *end = targets->items + targets->count;
    for (const struct target *a = targets->items; a < end; a++)
        for (const struct target *b = a + 1; b < end; b++)
            if (strcmp(a->path, b->path) == 0 || (b->exists && is_target(a, &b->about)))
                return qdp_fail(err, QDP_EINVAL, "%s cannot take both the output and %s", a->given,
                                a->given == b->given ? "its checkpoint" : "the labels");
    return QDP_OK;
}

/* Whether `input` is the file `given`, or has the name of a shard of it. A folder or a pattern
 * would otherwise feed the shards that are finished to those that start later. */
static bool is_part_of(const char *input, const char *given) {
    if (qdp_same_file(input, given)) return true;
    qdp_shard_name shard;
    if (!qdp_parse_shard_name(input, &shard) || !qdp_is_shard_of(&shard, qdp_base_name(given)))
        return false;
    char sibling[2 * PATH_MAX];
    (void)snprintf(sibling, sizeof sibling, "%.*s%s", (int)(qdp_base_name(given) - given), given,
                   shard.name);
    return qdp_same_file(input, sibling);
}

static qdp_status check_input(const qdp_outputs *outputs, const target_list *targets,
                              const char *input, const char *role, qdp_error *err) {
    struct stat file;
    if ((strcmp(input, "-") == 0 ? fstat(0, &file) : stat(input, &file)) != 0) return QDP_OK;
    for (int i = 0; i < targets->count; i++)
        if (is_target(&targets->items[i], &file))
            return qdp_fail(err, QDP_EINVAL,
                            "%s would overwrite %s, which is also the job's %s: write to another "
                            "file",
                            targets->items[i].given, input, role);
    const char *const names[] = {outputs->output, outputs->labels};
    for (int i = 0; outputs->shard.count && i < 2; i++)
        if (names[i] && is_part_of(input, names[i]))
            return qdp_fail(err, QDP_EINVAL,
                            "%s has the name of %s or of a shard of it, and is also the job's %s: "
                            "write to another folder",
                            input, names[i], role);
    return QDP_OK;
}

static qdp_status check(const qdp_outputs *outputs, const qdp_source *source,
                        const qdp_scaler *scaler, target_list *targets, qdp_error *err) {
    QDP_TRY(list_targets(outputs, targets, err));
    QDP_TRY(check_among_themselves(targets, err));
    for (int i = 0; i < targets->count; i++)
        QDP_TRY(qdp_refuse_protected_file(targets->items[i].path, targets->items[i].given, err));
    const qdp_source_info *info = source ? qdp_source_describe(source) : NULL;
    for (int64_t i = 0; info && i < info->file_count; i++)
        QDP_TRY(check_input(outputs, targets, info->files[i], "input", err));
    const qdp_names *files = scaler ? qdp_scaler_files(scaler) : NULL;
    for (int64_t i = 0; files && i < files->count; i++)
        QDP_TRY(check_input(outputs, targets, files->items[i], "scaler", err));
    return QDP_OK;
}

qdp_status qdp_refuse_collisions(const qdp_outputs *outputs, const qdp_source *source,
                                 const qdp_scaler *scaler, qdp_error *err) {
    target_list targets = {0};
    const qdp_status status = check(outputs, source, scaler, &targets, err);
    for (int i = 0; i < targets.count; i++) free(targets.items[i].path);
    return status;
}
