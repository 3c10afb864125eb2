#include "io/file_list.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/grow.h"
#include "base/paths.h"
#include "io/bytes/remote.h"
#include "io/file_limits.h"
#include "io/formats.h"

qdp_status qdp_listing_add(qdp_listing *listing, const char *path, int64_t size, int64_t time,
                           qdp_error *err) {
    if (listing->count == QDP_MOST_FILES)
        return qdp_fail(err, QDP_EINVAL, "more than the limit of %d files", QDP_MOST_FILES);
    QDP_TRY(qdp_grow((void *)&listing->files, listing->count, sizeof *listing->files, err));
    char *copy = strdup(path);
    if (!copy) return qdp_no_host_memory(err);
    listing->files[listing->count++] = (qdp_listed_file){.path = copy, .size = size, .time = time};
    return QDP_OK;
}

static int64_t time_of(const struct stat *about) {
    return about->st_mtim.tv_sec * 1000000000 + about->st_mtim.tv_nsec;
}

static qdp_status add_local(qdp_listing *listing, const char *path, const struct stat *about,
                            qdp_error *err) {
    QDP_TRY(qdp_listing_add(listing, path, S_ISREG(about->st_mode) ? about->st_size : -1,
                            time_of(about), err));
    listing->files[listing->count - 1].device = about->st_dev;
    listing->files[listing->count - 1].inode = about->st_ino;
    return QDP_OK;
}

/* Matches hidden files, Spark's _SUCCESS and _metadata, and outputs still being written. */
static bool is_bookkeeping(const char *name) {
    return name[0] == '.' || name[0] == '_' || qdp_has_suffix(name, ".partial") ||
           qdp_has_suffix(name, ".checkpoint");
}

static qdp_status add_directory(qdp_listing *listing, const char *path, int depth, qdp_error *err);

static qdp_status add_entry(qdp_listing *listing, const char *path, int depth, qdp_error *err) {
    struct stat about;
    if (stat(path, &about) != 0) return qdp_fail_system(err, errno, "cannot open %s", path);
    if (S_ISDIR(about.st_mode)) return add_directory(listing, path, depth + 1, err);
    return S_ISREG(about.st_mode) ? add_local(listing, path, &about, err) : QDP_OK;
}

static qdp_status add_directory(qdp_listing *listing, const char *path, int depth, qdp_error *err) {
    if (depth > QDP_MOST_NESTING)
        return qdp_fail(err, QDP_EINVAL, "directories nest deeper than the limit of %d",
                        QDP_MOST_NESTING);
    DIR *directory = opendir(path);
    if (!directory) return qdp_fail_system(err, errno, "cannot list %s", path);
    const char *slash = qdp_has_suffix(path, "/") ? "" : "/";
    qdp_status status = qdp_check_interrupt(err);
    while (status == QDP_OK) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry && errno) status = qdp_fail_system(err, errno, "cannot list %s", path);
        if (!entry) break;
        if (is_bookkeeping(entry->d_name)) continue;
        char *inner;
        if (asprintf(&inner, "%s%s%s", path, slash, entry->d_name) < 0) {
            status = qdp_no_host_memory(err);
        } else {
            status = add_entry(listing, inner, depth, err);
            free(inner);
        }
    }
    closedir(directory);
    return status;
}

static qdp_status add_matches(qdp_listing *listing, const char *pattern, qdp_error *err) {
    glob_t matches = {0};
    const int result = glob(pattern, GLOB_NOSORT, NULL, &matches);
    qdp_status status = result == GLOB_NOSPACE ? qdp_no_host_memory(err) : QDP_OK;
    for (size_t i = 0; result == 0 && status == QDP_OK && i < matches.gl_pathc; i++) {
        const char *name = qdp_base_name(matches.gl_pathv[i]);
        if (!is_bookkeeping(name) || name[0] == qdp_base_name(pattern)[0])
            status = add_entry(listing, matches.gl_pathv[i], 0, err);
    }
    globfree(&matches);
    return status;
}

/* Runs of digits compare as numbers. */
static int compare_naturally(const char *a, const char *b) {
    static const char digits[] = "0123456789";
    while (*a || *b) {
        size_t length = 1;
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, digits);
            if (length != strspn(b, digits)) return length < strspn(b, digits) ? -1 : 1;
        }
        const int order = memcmp(a, b, length);
        if (order) return order;
        a += length;
        b += length;
    }
    return 0;
}

static int compare_files(const void *left, const void *right) {
    const char *a = ((const qdp_listed_file *)left)->path;
    const char *b = ((const qdp_listed_file *)right)->path;
    const int order = compare_naturally(a, b);
    return order ? order : strcmp(a, b);
}

/* Finds the one format that the files' names show, or NULL if none shows any. */
static qdp_status common_format(const qdp_listing *listing, bool secondary, const qdp_format **out,
                                qdp_error *err) {
    const char *example = NULL;
    for (int64_t i = 0; i < listing->count; i++) {
        const char *path = listing->files[i].path;
        const qdp_format *format = qdp_format_of_path(path);
        if (!format || format->secondary != secondary) continue;
        if (*out && format != *out)
            return qdp_fail(err, QDP_EINVAL,
                            "it holds files of several formats, such as %s and %s: choose with a "
                            "glob or with `format`",
                            qdp_base_name(example), qdp_base_name(path));
        *out = format;
        example = path;
    }
    return QDP_OK;
}

/* Keeps only the files of the directory's format. If no name shows that format, all are kept. */
static qdp_status keep_data_files(qdp_listing *listing, const char *format_name, qdp_error *err) {
    const qdp_format *format = NULL;
    if (format_name) QDP_TRY(qdp_format_named(format_name, &format, err));
    else QDP_TRY(common_format(listing, false, &format, err));
    if (!format) QDP_TRY(common_format(listing, true, &format, err));
    int64_t kept = 0;
    for (int64_t i = 0; i < listing->count; i++)
        kept += qdp_format_of_path(listing->files[i].path) == format;
    if (kept == 0) return QDP_OK;

    qdp_names ignored = {0};
    qdp_status status = QDP_OK;
    kept = 0;
    for (int64_t i = 0; i < listing->count; i++) {
        const qdp_listed_file file = listing->files[i];
        if (qdp_format_of_path(file.path) == format) {
            listing->files[kept++] = file;
            continue;
        }
        const char *name = qdp_base_name(file.path);
        if (status == QDP_OK) status = qdp_names_add(&ignored, name, strlen(name), err);
        free(file.path);
    }
    listing->count = kept;
    listing->ignored = qdp_names_phrase(&ignored);
    qdp_names_free(&ignored);
    return status;
}

static qdp_status list_local(const char *path, bool pattern, qdp_listing *out, bool *directory,
                             qdp_error *err) {
    struct stat about;
    if (stat(path, &about) != 0) {
        if (!pattern) return qdp_fail_system(err, errno, "cannot open");
        out->several = true;
        return add_matches(out, path, err);
    }
    out->several = *directory = S_ISDIR(about.st_mode);
    return *directory ? add_directory(out, path, 0, err) : add_local(out, path, &about, err);
}

static qdp_status list_remote(const char *uri, const char *storage, bool pattern, qdp_listing *out,
                              bool *directory, qdp_error *err) {
    QDP_TRY(qdp_remote_list(uri, storage, out, err));
    out->several = out->count != 1 || strcmp(out->files[0].path, uri) != 0;
    *directory = out->several && !pattern;
    return QDP_OK;
}

qdp_status qdp_list_files(const char *path, const qdp_source_options *options, qdp_listing *out,
                          qdp_error *err) {
    if (strcmp(path, "-") == 0) return qdp_listing_add(out, path, -1, 0, err);
    const bool pattern = strpbrk(path, "*?[") != NULL;
    bool directory = false;
    QDP_TRY(qdp_is_remote(path) ? list_remote(path, options->storage, pattern, out, &directory, err)
                                : list_local(path, pattern, out, &directory, err));
    if (out->count == 0)
        return qdp_fail(err, QDP_EIO,
                        directory ? "the directory holds no file" : "no file matches");
    qsort(out->files, (size_t)out->count, sizeof *out->files, compare_files);
    return directory ? keep_data_files(out, options->format, err) : QDP_OK;
}

static qdp_status compare_with_disk(const qdp_listed_file *file, bool is_open, qdp_error *err) {
    struct stat about;
    if (file->size < 0 || qdp_is_remote(file->path) || stat(file->path, &about) != 0) return QDP_OK;
    if (is_open && (about.st_dev != file->device || about.st_ino != file->inode)) return QDP_OK;
    if (about.st_size == file->size && time_of(&about) == file->time) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "the file %s since the source was opened",
                    about.st_size < file->size ? "shrank" : "changed");
}

qdp_status qdp_require_unchanged(const qdp_listed_file *file, qdp_error *err) {
    return compare_with_disk(file, false, err);
}

qdp_status qdp_require_not_rewritten(const qdp_listed_file *file, qdp_error *err) {
    return compare_with_disk(file, true, err);
}

const qdp_listed_file *qdp_listing_find_change(const qdp_listing *before, const qdp_listing *now) {
    for (const qdp_listed_file *file = before->files; file < before->files + before->count;
         file++) {
        const qdp_listed_file *same =
            bsearch(file, now->files, (size_t)now->count, sizeof *file, compare_files);
        if (same && (same->size != file->size || same->time != file->time)) return file;
    }
    return NULL;
}

qdp_status qdp_listing_copy(const qdp_listing *listing, qdp_listing *out, qdp_error *err) {
    out->several = listing->several;
    out->ignored = listing->ignored;
    for (int64_t i = 0; i < listing->count; i++) {
        const qdp_listed_file *file = &listing->files[i];
        QDP_TRY(qdp_listing_add(out, file->path, file->size, file->time, err));
        out->files[out->count - 1].device = file->device;
        out->files[out->count - 1].inode = file->inode;
    }
    return QDP_OK;
}

void qdp_listing_free(qdp_listing *listing) {
    for (int64_t i = 0; i < listing->count; i++) free(listing->files[i].path);
    free(listing->files);
    *listing = (qdp_listing){0};
}
