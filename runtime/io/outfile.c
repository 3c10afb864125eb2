#include "io/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/errors.h"
#include "base/paths.h"
#include "io/bytes/bytes.h"
#include "io/crc32.h"
#include "io/parallel.h"
#include "io/same_file.h"

enum { PENDING_BYTES = 256 << 10, WRITEBACK_BYTES = 8 << 20 };

struct qdp_outfile {
    char *name; /* as given, for messages */
    char *path; /* absolute, with symbolic links followed */
    char *partial;
    int fd;
    pid_t owner;   /* once locked; a forked child must leave the file alone */
    bool keep;     /* PATH.partial outlives this writer */
    bool writable; /* it has begun, and has not failed or been committed */
    size_t header_bytes;
    qdp_sink_mark body;
    int64_t end, written_back; /* offsets in the file */
    size_t pending_bytes;
    char pending[PENDING_BYTES]; /* small appends, which go after `end` */
};

static qdp_status refused(qdp_outfile *file, const char *verb, qdp_error *err) {
    file->writable = false;
    qdp_fail_system(err, errno, "%s: cannot %s", file->name, verb);
    return QDP_EIO;
}

static qdp_status require_writable(const qdp_outfile *file, qdp_error *err) {
    if (file->writable) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "%s: it is not begun, or has failed or ended", file->name);
}

/* Locks the partial file. It tries again if another writer renamed or removed the file between the
 * open and the lock. */
static qdp_status lock(qdp_outfile *file, qdp_error *err) {
    for (;;) {
        file->fd = open(file->partial, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (file->fd < 0) return refused(file, "write", err);
        /* Other errors mean a file system without locks, as some clusters mount theirs. */
        if (flock(file->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            return qdp_fail(err, QDP_EIO, "%s: another job is writing it", file->name);
        struct stat opened, named;
        if (fstat(file->fd, &opened) != 0) return refused(file, "write", err);
        if (stat(file->partial, &named) == 0 && named.st_ino == opened.st_ino) {
            file->owner = getpid();
            file->keep = opened.st_size > 0;
            return QDP_OK;
        }
        close(file->fd);
    }
}

static qdp_status prepare(qdp_outfile *file, const char *name, qdp_error *err) {
    file->name = strdup(name);
    if (!file->name) return qdp_no_host_memory(err);
    file->path = qdp_resolve_path(name);
    if (!file->path) return errno == ENOMEM ? qdp_no_host_memory(err) : refused(file, "write", err);
    char *partial;
    if (asprintf(&partial, "%s.partial", file->path) < 0) return qdp_no_host_memory(err);
    file->partial = partial;
    QDP_TRY(qdp_refuse_protected_file(file->path, name, err));
    QDP_TRY(qdp_refuse_protected_file(partial, name, err));
    struct stat earlier;
    const bool replaces = stat(file->path, &earlier) == 0;
    if (replaces && !S_ISREG(earlier.st_mode)) {
        qdp_fail(err, QDP_EINVAL, "%s: an output must be a regular file", name);
        return QDP_EINVAL;
    }
    if (replaces && access(file->path, W_OK) != 0) return refused(file, "write", err);
    qdp_reserve_standard_descriptors();
    QDP_TRY(lock(file, err));
    if (replaces) (void)fchmod(file->fd, (earlier.st_mode & 0777) | 0600);
    return QDP_OK;
}

qdp_status qdp_outfile_open(const char *path, qdp_outfile **out, qdp_error *err) {
    qdp_outfile *file = calloc(1, sizeof *file);
    if (!file) return qdp_no_host_memory(err);
    file->fd = -1;
    const qdp_status status = prepare(file, path, err);
    if (status == QDP_OK) *out = file;
    else qdp_outfile_close(file);
    return status;
}

static bool over_size_limit(double bytes) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > (double)limit.rlim_cur;
}

static qdp_status check_room(const qdp_outfile *file, double bytes, qdp_error *err) {
    struct statvfs disk;
    struct stat own;
    if (fstatvfs(file->fd, &disk) == 0 && disk.f_blocks > 0 && fstat(file->fd, &own) == 0) {
        const double room = (double)disk.f_bavail * (double)disk.f_frsize + (double)own.st_size;
        if (bytes > room)
            return qdp_fail(err, QDP_EIO, "%s: it needs %s, but the disk has %s free", file->name,
                            qdp_format_size(bytes).text, qdp_format_size(room).text);
    }
    if (!over_size_limit(bytes)) return QDP_OK;
    return qdp_fail(err, QDP_EIO, "%s: it needs %s, over the limit on a file's size (ulimit -f)",
                    file->name, qdp_format_size(bytes).text);
}

static qdp_status check_body(const qdp_outfile *file, const qdp_sink_mark *mark, qdp_error *err) {
    qdp_bytes *whole = NULL, *body = NULL;
    uint32_t crc = 0;
    qdp_status status = mark->bytes ? qdp_bytes_open_file(file->partial, &whole, err) : QDP_OK;
    if (whole)
        status =
            qdp_bytes_slice(whole, (int64_t)file->header_bytes, (int64_t)mark->bytes, &body, err);
    if (body) status = qdp_bytes_crc(body, &crc, err);
    qdp_bytes_release(body);
    qdp_bytes_release(whole);
    if (status == QDP_EDATA || (status == QDP_OK && crc != mark->crc))
        status = qdp_fail(err, QDP_EDATA, "the rows written before are gone or changed");
    return status == QDP_OK ? QDP_OK : qdp_fail_within(err, status, "%s.partial", file->name);
}

qdp_status qdp_outfile_begin(qdp_outfile *file, size_t header_bytes, double body_bytes,
                             const qdp_sink_mark *from, qdp_error *err) {
    QDP_TRY(check_room(file, (double)header_bytes + body_bytes, err));
    file->header_bytes = header_bytes;
    if (from) QDP_TRY(check_body(file, from, err));
    file->body = from ? *from : (qdp_sink_mark){0};
    file->end = file->written_back = (int64_t)(header_bytes + file->body.bytes);
    file->pending_bytes = 0;
    file->keep = from != NULL;
    if (ftruncate(file->fd, from ? file->end : 0) != 0) return refused(file, "write", err);
    file->writable = true;
    return QDP_OK;
}

bool qdp_write_at(int fd, int64_t offset, const void *data, size_t size) {
    if (over_size_limit((double)offset + (double)size)) { /* the write would raise SIGXFSZ */
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t put =
            pwrite(fd, (const char *)data + done, size - done, offset + (off_t)done);
        if (put >= 0) done += (size_t)put;
        else if (errno != EINTR) return false;
    }
    return true;
}

/* Writeback is started as the data comes, so that the last fsync has little left to do. */
static qdp_status extend(qdp_outfile *file, const char *data, size_t size, qdp_error *err) {
    for (size_t done = 0; done < size;) {
        const int64_t piece = qdp_least((int64_t)(size - done), WRITEBACK_BYTES);
        if (done > 0) QDP_TRY(qdp_check_interrupt(err));
        if (!qdp_write_at(file->fd, file->end, data + done, (size_t)piece))
            return refused(file, "write", err);
        done += (size_t)piece;
        file->end += piece;
        const int64_t settled = file->end / WRITEBACK_BYTES * WRITEBACK_BYTES;
        if (settled <= file->written_back) continue;
        (void)sync_file_range(file->fd, file->written_back, settled - file->written_back,
                              SYNC_FILE_RANGE_WRITE);
        file->written_back = settled;
    }
    return QDP_OK;
}

static qdp_status flush(qdp_outfile *file, qdp_error *err) {
    const size_t size = file->pending_bytes;
    file->pending_bytes = 0;
    return extend(file, file->pending, size, err);
}

typedef struct {
    qdp_outfile *file;
    const void *data;
    size_t size;
} large_append;

static qdp_status write_or_sum(void *context, int64_t index, qdp_error *err) {
    const large_append *a = context;
    if (index == 0) return extend(a->file, a->data, a->size, err);
    a->file->body.crc = qdp_crc32(a->file->body.crc, a->data, a->size);
    return QDP_OK;
}

qdp_status qdp_outfile_append(qdp_outfile *file, const void *data, size_t size, qdp_error *err) {
    QDP_TRY(require_writable(file, err));
    if (size > PENDING_BYTES - file->pending_bytes) QDP_TRY(flush(file, err));
    if (size >= PENDING_BYTES) {
        large_append a = {file, data, size};
        const qdp_status status = qdp_parallel_try(2, write_or_sum, &a, err);
        file->writable = status == QDP_OK;
        QDP_TRY(status);
    } else if (size > 0) {
        memcpy(file->pending + file->pending_bytes, data, size);
        file->pending_bytes += size;
        file->body.crc = qdp_crc32(file->body.crc, data, size);
    }
    file->body.bytes += size;
    return QDP_OK;
}

const char *qdp_outfile_path(const qdp_outfile *file) { return file->path; }

qdp_sink_mark qdp_outfile_mark(const qdp_outfile *file) { return file->body; }

qdp_status qdp_outfile_read_back(qdp_outfile *file, FILE **out, qdp_error *err) {
    QDP_TRY(require_writable(file, err));
    QDP_TRY(flush(file, err));
    *out = fopen(file->partial, "rbe");
    return *out ? QDP_OK : refused(file, "read back what was written", err);
}

/* Makes a new name durable. Not every file system can, and the data is safe either way. */
static void sync_directory(const qdp_outfile *file) {
    char *path = strndup(file->path, (size_t)(qdp_base_name(file->path) - file->path));
    const int fd = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    free(path);
    if (fd < 0) return;
    (void)fsync(fd);
    close(fd);
}

qdp_status qdp_outfile_sync(qdp_outfile *file, qdp_error *err) {
    QDP_TRY(require_writable(file, err));
    QDP_TRY(flush(file, err));
    if (fdatasync(file->fd) != 0) return refused(file, "sync", err);
    if (!file->keep) sync_directory(file);
    file->keep = true;
    return QDP_OK;
}

qdp_status qdp_outfile_commit(qdp_outfile *file, const void *header, qdp_error *err) {
    QDP_TRY(require_writable(file, err));
    QDP_TRY(flush(file, err));
    if (!qdp_write_at(file->fd, 0, header, file->header_bytes)) return refused(file, "write", err);
    if (fsync(file->fd) != 0) return refused(file, "sync", err);
    if (rename(file->partial, file->path) != 0) return refused(file, "rename", err);
    sync_directory(file);
    file->writable = false;
    file->owner = 0; /* the partial name is free for the next writer */
    return QDP_OK;
}

void qdp_outfile_discard(qdp_outfile *file) { file->keep = false; }

void qdp_outfile_close(qdp_outfile *file) {
    if (!file) return;
    if (file->owner && file->owner == getpid()) {
        if (!file->keep) unlink(file->partial);
        flock(file->fd, LOCK_UN); /* a forked child's copy of the descriptor would hold it */
    }
    if (file->fd >= 0) close(file->fd);
    free(file->name);
    free(file->path);
    free(file->partial);
    free(file);
}

qdp_status qdp_write_whole_file(const char *path, const void *data, size_t size, qdp_error *err) {
    qdp_outfile *file;
    QDP_TRY(qdp_outfile_open(path, &file, err));
    qdp_status status = qdp_outfile_begin(file, size, 0, NULL, err);
    if (status == QDP_OK) status = qdp_outfile_commit(file, data, err);
    qdp_outfile_close(file);
    return status;
}
