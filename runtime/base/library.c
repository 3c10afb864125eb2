/* Finding a shared library, and loading its functions. */
#include "base/library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *qdp_load_in(const char *folder, const char *subfolder, const char *file) {
    if (!folder || !*folder) return NULL;
    char path[PATH_MAX];
    const int size = snprintf(path, sizeof path, "%s/%s/%s", folder, subfolder, file);
    return size < (int)sizeof path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
}

const char *qdp_path_of_library(void *handle) {
    struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 ? map->l_name : "";
}

bool qdp_own_folder(char folder[PATH_MAX]) {
    static const char inside = 0;
    Dl_info self;
    if (!dladdr(&inside, &self) || !realpath(self.dli_fname, folder)) return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

bool qdp_python_package_folder(const char *name, char folder[PATH_MAX]) {
    /* The working folder is taken off Python's path, so no data file can be imported. */
    char command[256];
    (void)snprintf(
        command, sizeof command,
        "python3 -c 'import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u;"
        " print(u.find_spec(\"%s\").submodule_search_locations[0])' 2>/dev/null </dev/null",
        name);
    FILE *python = popen(command, "re"); /* NOLINT(bugprone-command-processor) */
    if (!python) return false;
    if (!fgets(folder, PATH_MAX, python)) folder[0] = '\0';
    (void)pclose(python);
    folder[strcspn(folder, "\n")] = '\0';
    return folder[0] != '\0';
}

/* A wheel lies in site-packages, beside NVIDIA's packages and perhaps below a conda environment's
 * libraries. The folders around any other libqdp may belong to anyone. */
static void *load_around_wheel(const qdp_library *library, const char *file) {
    char own[PATH_MAX], nvidia[PATH_MAX + 16];
    if (!qdp_own_folder(own) || strcmp(basename(own), "qdp.libs") != 0) return NULL;
    (void)snprintf(nvidia, sizeof nvidia, "%s/../nvidia", own);
    void *handle = library->pip_folder ? qdp_load_in(nvidia, library->pip_folder, file) : NULL;
    return handle || !strstr(own, "/site-packages/") ? handle : qdp_load_in(own, "../../..", file);
}

static void *load_elsewhere(const qdp_library *library, const char *file) {
    void *handle = load_around_wheel(library, file);
    if (!handle) handle = qdp_load_in(getenv("CONDA_PREFIX"), "lib", file);
    if (handle || !library->pip_folder) return handle;
    handle = qdp_load_in(library->toolkit_folder, ".", file);
    if (!handle) handle = qdp_load_in(getenv("CUDA_HOME"), "lib64", file);
    if (!handle) handle = qdp_load_in("/usr/local/cuda", "lib64", file);
    char nvidia[PATH_MAX];
    if (handle || !qdp_python_package_folder("nvidia", nvidia)) return handle;
    return qdp_load_in(nvidia, library->pip_folder, file);
}

static void *find(const qdp_library *library, qdp_error *err) {
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++) {
        handle = dlopen(*file, RTLD_NOW | RTLD_LOCAL);
        if (!handle && file == library->files)
            qdp_fail(err, QDP_EINVAL, "%s (%s)", library->advice, dlerror());
        if (!handle) handle = load_elsewhere(library, *file);
    }
    return handle;
}

static qdp_status take_functions(qdp_library *library, void *handle, qdp_error *err) {
    for (size_t i = 0; library->symbols[i]; i++) {
        void *function = dlsym(handle, library->symbols[i]);
        if (!function) return qdp_fail(err, QDP_EINVAL, "%s (%s)", library->advice, dlerror());
        memcpy((char *)library->functions + i * sizeof function, (void *)&function,
               sizeof function);
    }
    if (library->prepare) library->prepare(handle);
    __atomic_store_n(&library->path, qdp_path_of_library(handle), __ATOMIC_RELEASE);
    return QDP_OK;
}

/* The search may wait for Python, so it holds no lock. Two threads find the same library. */
qdp_status qdp_load_library(qdp_library *library, qdp_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (__atomic_load_n(&library->path, __ATOMIC_ACQUIRE)) return QDP_OK;
    void *handle = find(library, err);
    if (!handle) return QDP_EINVAL;
    pthread_mutex_lock(&lock);
    const qdp_status status = library->path ? QDP_OK : take_functions(library, handle, err);
    pthread_mutex_unlock(&lock);
    return status;
}
