#include "io/same_file.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/grow.h"
#include "base/paths.h"
#include "qdp/io.h"

enum { MOST_LINKS = 40 }; /* as many as Linux follows */

/* Returns `name` within `folder`, or `name` itself if it is absolute. */
static char *join(const char *folder, const char *name) {
    if (name[0] == '/') return strdup(name);
    char *path = NULL;
    const char *slash = qdp_has_suffix(folder, "/") ? "" : "/";
    return asprintf(&path, "%s%s%s", folder, slash, name) < 0 ? NULL : path;
}

char *qdp_resolve_path(const char *name) {
    char *path = strdup(name);
    for (int links = 0; path && links <= MOST_LINKS; links++) {
        char given[PATH_MAX + 1], folder[PATH_MAX], target[PATH_MAX] = "";
        const char *base = qdp_base_name(path);
        (void)snprintf(given, sizeof given, "%.*s.", (int)(base - path), path);
        const bool is_link = readlink(path, target, sizeof target - 1) > 0;
        char *next = realpath(given, folder) ? join(folder, is_link ? target : base) : NULL;
        free(path);
        path = next;
        if (!is_link) return path;
    }
    if (path) errno = ELOOP;
    free(path);
    return NULL;
}

bool qdp_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* ---- Protected files ---- */

/* The inode's number finds a file with no system call. The path then confirms it, since a new file
 * may have got the number of one that was removed. */
typedef struct {
    ino_t inode;
    char *path;
} protected_file;

static struct {
    pthread_mutex_t lock;
    protected_file *files;
    int64_t count;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const char *find_locked(const char *path, ino_t inode) {
    for (int64_t i = 0; i < kept.count; i++)
        if (kept.files[i].inode == inode && qdp_same_file(kept.files[i].path, path))
            return kept.files[i].path;
    return NULL;
}

static qdp_status protect_locked(const char *path, ino_t inode, qdp_error *err) {
    if (find_locked(path, inode)) return QDP_OK;
    char *real = realpath(path, NULL);
    if (!real) return errno == ENOMEM ? qdp_no_host_memory(err) : QDP_OK;
    const qdp_status status = qdp_grow((void *)&kept.files, kept.count, sizeof *kept.files, err);
    if (status == QDP_OK) kept.files[kept.count++] = (protected_file){inode, real};
    else free(real);
    return status;
}

qdp_status qdp_protect_file(const char *path, qdp_error *err) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return QDP_OK;
    pthread_mutex_lock(&kept.lock);
    const qdp_status status = protect_locked(path, about.st_ino, err);
    pthread_mutex_unlock(&kept.lock);
    return status;
}

qdp_status qdp_refuse_protected_file(const char *path, const char *name, qdp_error *err) {
    struct stat about;
    if (stat(path, &about) != 0) return QDP_OK;
    pthread_mutex_lock(&kept.lock);
    const char *found = find_locked(path, about.st_ino);
    pthread_mutex_unlock(&kept.lock);
    if (!found) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "%s would overwrite %s, which is also an input: write to another file", name,
                    found);
}
