#include "base/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

void qdp_reserve_standard_descriptors(void) {
    int fd;
    do fd = open("/dev/null", O_PATH | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0) close(fd);
}
