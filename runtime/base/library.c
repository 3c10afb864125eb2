/* Loading a shared library's functions. */
#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static qdp_status load(qdp_library *library, qdp_error *err) {
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++) {
        handle = dlopen(*file, RTLD_NOW | RTLD_LOCAL);
        if (!handle && file == library->files)
            qdp_fail(err, QDP_EINVAL, "%s (%s)", library->advice, dlerror());
    }
    if (!handle) return QDP_EINVAL;
    for (size_t i = 0; library->symbols[i]; i++) {
        void *function = dlsym(handle, library->symbols[i]);
        if (!function) return qdp_fail(err, QDP_EINVAL, "%s (%s)", library->advice, dlerror());
        memcpy((char *)library->functions + i * sizeof function, (void *)&function,
               sizeof function);
    }
    if (library->prepare) library->prepare(handle);
    library->loaded = true;
    return QDP_OK;
}

qdp_status qdp_load_library(qdp_library *library, qdp_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const qdp_status status = library->loaded ? QDP_OK : load(library, err);
    pthread_mutex_unlock(&lock);
    return status;
}
