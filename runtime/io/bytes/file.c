/* Byte streams of local files and pipes, and temporary copies of streams that cannot seek. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/bytes/bytes.h"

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

static void close_file(qdp_bytes *bytes) {
    close(((file_bytes *)bytes)->fd);
    free(bytes);
}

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

static qdp_status copy_to_file(qdp_bytes *bytes, FILE *file, int64_t *size, qdp_error *err) {
    uint8_t block[64 << 10];
    for (size_t got = sizeof block; got == sizeof block; *size += (int64_t)got) {
        QDP_TRY(qdp_bytes_read(bytes, block, sizeof block, &got, err));
        if (fwrite(block, 1, got, file) != got || fflush(file) != 0)
            return qdp_fail_system(err, errno, "cannot write a temporary copy (see TMPDIR)");
    }
    return QDP_OK;
}

static FILE *open_unnamed_file(void) {
    const char *folder = getenv("TMPDIR");
    char *path;
    if (asprintf(&path, "%s/qdp-XXXXXX", folder && *folder ? folder : "/tmp") < 0) return NULL;
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0) unlink(path);
    free(path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w+");
    if (fd >= 0 && !file) close(fd);
    return file;
}

qdp_status qdp_bytes_make_seekable(qdp_bytes **bytes, qdp_error *err) {
    if ((*bytes)->seekable) return QDP_OK;
    FILE *file = open_unnamed_file();
    if (!file) return qdp_fail_system(err, errno, "cannot make a temporary copy (see TMPDIR)");
    int64_t size = 0;
    const qdp_status status = copy_to_file(*bytes, file, &size, err);
    const int fd = status == QDP_OK ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 3) : -1;
    const int reason = errno;
    (void)fclose(file);
    QDP_TRY(status);
    if (fd < 0) return qdp_fail_system(err, reason, "cannot make a temporary copy");
    qdp_bytes *copy;
    QDP_TRY(of_descriptor(fd, size, &copy, err));
    qdp_bytes_release(*bytes);
    *bytes = copy;
    return QDP_OK;
}
