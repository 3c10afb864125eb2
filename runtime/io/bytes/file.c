/* Byte streams of local files and pipes, and temporary copies of streams that cannot seek. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "io/bytes/bytes.h"
#include "io/outfile.h"

typedef struct {
    qdp_bytes base;
    int fd;
} file_bytes;

/* Waits in short steps, so that a thread that takes no signals still notices Ctrl-C. */
static qdp_status wait_for_input(int fd, qdp_error *err) {
    struct pollfd input = {.fd = fd, .events = POLLIN};
    do QDP_TRY(qdp_check_interrupt(err));
    while (poll(&input, 1, 50) <= 0);
    return QDP_OK;
}

static qdp_status read_file(qdp_bytes *bytes, int64_t offset, void *into, size_t size, size_t *got,
                            qdp_error *err) {
    const int fd = ((file_bytes *)bytes)->fd;
    for (;;) {
        if (!bytes->seekable) QDP_TRY(wait_for_input(fd, err));
        const ssize_t count =
            bytes->seekable ? pread(fd, into, size, offset) : read(fd, into, size);
        if (count >= 0) {
            *got = (size_t)count;
            return QDP_OK;
        }
        if (errno != EINTR && errno != EAGAIN) return qdp_fail_system(err, errno, "cannot read");
    }
}

static void close_file(qdp_bytes *bytes) { close(((file_bytes *)bytes)->fd); }

/* Takes over the descriptor, even on failure. A negative size makes a stream that cannot seek. */
static qdp_status of_descriptor(int fd, int64_t size, qdp_bytes **out, qdp_error *err) {
    static const qdp_bytes_ops ops = {read_file, close_file};
    file_bytes *file = malloc(sizeof *file);
    if (!file) {
        close(fd);
        return qdp_no_host_memory(err);
    }
    file->base = (qdp_bytes){.ops = &ops, .size = size, .seekable = size >= 0};
    file->fd = fd;
    *out = &file->base;
    return QDP_OK;
}

qdp_status qdp_bytes_open_file(const char *path, qdp_bytes **out, qdp_error *err) {
    const bool standard_input = strcmp(path, "-") == 0;
    /* Without O_NONBLOCK, opening a named pipe waits for a writer and cannot be interrupted. */
    const int fd = standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                  : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return qdp_fail_system(err, errno, "cannot open");
    struct stat about;
    const bool regular = !standard_input && fstat(fd, &about) == 0 && S_ISREG(about.st_mode);
    return of_descriptor(fd, regular ? about.st_size : -1, out, err);
}

static qdp_status open_unnamed_file(int *fd, qdp_error *err) {
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/qdp-XXXXXX", folder && *folder ? folder : "/tmp");
    qdp_reserve_standard_descriptors();
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0) return qdp_fail_system(err, errno, "cannot make a temporary copy (see TMPDIR)");
    unlink(path);
    return QDP_OK;
}

static qdp_status copy_to_file(qdp_bytes *bytes, file_bytes *file, qdp_error *err) {
    uint8_t block[64 << 10];
    for (size_t got = sizeof block; got == sizeof block; file->base.size += (int64_t)got) {
        QDP_TRY(qdp_bytes_read(bytes, block, sizeof block, &got, err));
        if (!qdp_write_at(file->fd, file->base.size, block, got))
            return qdp_fail_system(err, errno, "cannot write a temporary copy (see TMPDIR)");
    }
    return QDP_OK;
}

qdp_status qdp_bytes_make_seekable(qdp_bytes **bytes, qdp_error *err) {
    if ((*bytes)->seekable) return QDP_OK;
    int fd;
    qdp_bytes *original = *bytes;
    QDP_TRY(open_unnamed_file(&fd, err));
    QDP_TRY(of_descriptor(fd, 0, bytes, err));
    const qdp_status status = copy_to_file(original, (file_bytes *)*bytes, err);
    qdp_bytes_release(original);
    return status;
}
