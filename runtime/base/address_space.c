#include "base/address_space.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The fields of /proc/self/statm that the two limits apply to. */
enum { ALL_PAGES = 0, DATA_PAGES = 5 };

/* It allocates nothing, since it is asked when memory is short. */
static uint64_t mapped_bytes(int field) {
    char text[160] = "", *at = text;
    const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    const bool has_text = read(file, text, sizeof text - 1) > 0;
    close(file);
    uint64_t pages = 0;
    for (int i = 0; has_text && i <= field; i++) pages = strtoull(at, &at, 10);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t left_of(int resource, int field) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return QDP_NO_LIMIT;
    const uint64_t used = mapped_bytes(field);
    return limit.rlim_cur > used ? limit.rlim_cur - used : 0;
}

uint64_t qdp_address_space_left(void) {
    const uint64_t all = left_of(RLIMIT_AS, ALL_PAGES), data = left_of(RLIMIT_DATA, DATA_PAGES);
    return all < data ? all : data;
}

uint64_t qdp_thread_stack_bytes(void) {
    size_t bytes = 8 << 20;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return bytes;
    (void)pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes;
}
