/* Loads the Arrow plug-in, which lies beside libqdp. The plug-in names Arrow's libraries without a
 * path, so this file finds and loads them first. */
#include "io/arrow/plugin.h"

#if !defined(QDP_ARROW_ABI)

qdp_status qdp_arrow_load(const qdp_arrow_plugin **out, qdp_error *err) {
    (void)out;
    return qdp_fail(
        err, QDP_EINVAL,
        "Parquet, Arrow, JSON Lines, s3:// and gs:// need Apache Arrow, which this qdp was built "
        "without: run `pip install pyarrow`, and build again");
}

#else

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char arrow_library[] = "libarrow.so." QDP_ARROW_ABI;
static const char parquet_library[] = "libparquet.so." QDP_ARROW_ABI;

static void *load_in(const char *folder, const char *subfolder, const char *library) {
    char path[PATH_MAX];
    const int size = snprintf(path, sizeof path, "%s/%s/%s", folder, subfolder, library);
    return size < (int)sizeof path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
}

static bool load_arrow_in(const char *folder, const char *subfolder) {
    return folder && *folder && load_in(folder, subfolder, arrow_library) &&
           load_in(folder, subfolder, parquet_library);
}

/* A process that has imported pyarrow keeps to that copy. */
static bool load_beside_present_arrow(void) {
    void *arrow = dlopen(arrow_library, RTLD_NOW | RTLD_NOLOAD);
    char folder[PATH_MAX];
    return arrow && dlinfo(arrow, RTLD_DI_ORIGIN, folder) == 0 && load_arrow_in(folder, ".");
}

static bool load_from_python(void) {
    /* The working folder is taken off Python's path, so no data file can be imported. */
    static const char command[] =
        "python3 -c 'import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u;"
        " print(u.find_spec(\"pyarrow\").submodule_search_locations[0])' 2>/dev/null </dev/null";
    FILE *python = popen(command, "re"); /* NOLINT(bugprone-command-processor) */
    if (!python) return false;
    char folder[PATH_MAX];
    if (!fgets(folder, sizeof folder, python)) folder[0] = '\0';
    (void)pclose(python);
    folder[strcspn(folder, "\n")] = '\0';
    return load_arrow_in(folder, ".");
}

static bool load_arrow(const char *own_folder) {
    if (load_beside_present_arrow()) return true;
    const char *chosen = getenv("QDP_ARROW_DIR");
    if (chosen && *chosen) return load_arrow_in(chosen, ".");
    return load_arrow_in(own_folder, "qdp") ||        /* an installed tree */
           load_arrow_in(own_folder, "../pyarrow") || /* Python's site-packages */
           load_arrow_in(QDP_ARROW_BUILD_DIR, ".") ||
           dlopen(parquet_library, RTLD_NOW | RTLD_LOCAL) || load_from_python();
}

static qdp_status load_plugin(const qdp_arrow_plugin **out, qdp_error *err) {
    Dl_info self;
    char folder[PATH_MAX];
    if (!dladdr(arrow_library, &self) || !realpath(self.dli_fname, folder))
        return qdp_fail(err, QDP_EIO, "cannot tell where libqdp lies, to load its Arrow plug-in");
    *strrchr(folder, '/') = '\0';
    if (!load_arrow(folder))
        return qdp_fail(
            err, QDP_EINVAL,
            "Parquet, Arrow, JSON Lines, s3:// and gs:// need Apache Arrow: run `pip install "
            "pyarrow==" QDP_ARROW_VERSION "`, or set QDP_ARROW_DIR to the folder that "
            "holds %s and %s",
            arrow_library, parquet_library);
    void *plugin = load_in(folder, ".", "libqdp_arrow.so");
    *out = plugin ? dlsym(plugin, "qdp_arrow_plugin_1") : NULL;
    return *out ? QDP_OK : qdp_fail(err, QDP_EIO, "cannot load the Arrow plug-in: %s", dlerror());
}

qdp_status qdp_arrow_load(const qdp_arrow_plugin **out, qdp_error *err) {
    /* It is never unloaded, since Arrow keeps threads. Two threads may safely both load it. */
    static const qdp_arrow_plugin *_Atomic loaded;
    const qdp_arrow_plugin *plugin = loaded;
    if (!plugin) QDP_TRY(load_plugin(&plugin, err));
    *out = loaded = plugin;
    return QDP_OK;
}

#endif
