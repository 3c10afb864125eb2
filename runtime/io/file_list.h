/* Lists the files that a path stands for: one file, a directory, a glob or a remote folder. */
#pragma once

#include <sys/types.h>

#include "io/reader.h"

typedef struct {
    char *path;
    int64_t size; /* -1 for standard input or a pipe */
    int64_t time; /* of the last change */
    dev_t device; /* this and the inode are those of a local file */
    ino_t inode;
} qdp_listed_file;

/* A zeroed listing is empty. */
typedef struct {
    qdp_listed_file *files; /* in natural order: part2 before part10 */
    int64_t count;
    bool several;       /* the path is a directory or a glob, even if it has one file */
    qdp_phrase ignored; /* the files of a directory that were left out for their extension */
} qdp_listing;

/* Fails unless there is at least one file. The caller frees the listing, even on failure. */
qdp_status qdp_list_files(const char *path, const qdp_source_options *options, qdp_listing *out,
                          qdp_error *err);
/* Fails if the file has changed since it was listed. A source opens its files late, and some twice,
 * and must not mix two versions of one. */
qdp_status qdp_require_unchanged(const qdp_listed_file *file, qdp_error *err);
/* The same for a file that is open or has been read. Its path may lead to another file by now,
 * after a rename or a change of directory, which does not affect the rows. */
qdp_status qdp_require_not_rewritten(const qdp_listed_file *file, qdp_error *err);
/* The first file of `before` that has another size or time in `now`, or NULL. */
const qdp_listed_file *qdp_listing_find_change(const qdp_listing *before, const qdp_listing *now);
qdp_status qdp_listing_add(qdp_listing *listing, const char *path, int64_t size, int64_t time,
                           qdp_error *err);
qdp_status qdp_listing_copy(const qdp_listing *listing, qdp_listing *out, qdp_error *err);
void qdp_listing_free(qdp_listing *listing);
