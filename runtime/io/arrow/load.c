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

const char *qdp_arrow_version(void) { return NULL; }

#else

#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/library.h"

static const char arrow_library[] = "libarrow.so." QDP_ARROW_ABI;
static const char parquet_library[] = "libparquet.so." QDP_ARROW_ABI;

static bool load_arrow_in(const char *folder, const char *subfolder) {
    return qdp_load_in(folder, subfolder, arrow_library) &&
           qdp_load_in(folder, subfolder, parquet_library);
}

/* A process that has imported pyarrow keeps to that copy. */
static bool load_beside_present_arrow(void) {
    void *arrow = dlopen(arrow_library, RTLD_NOW | RTLD_NOLOAD);
    char folder[PATH_MAX];
    return arrow && dlinfo(arrow, RTLD_DI_ORIGIN, folder) == 0 && load_arrow_in(folder, ".");
}

static bool load_from_python(void) {
    char folder[PATH_MAX];
    return qdp_python_package_folder("pyarrow", folder) && load_arrow_in(folder, ".");
}

/* A manylinux wheel has an Arrow of its own, under a name that no other copy has. */
static bool carries_arrow(const char *own_folder) {
    DIR *folder = opendir(own_folder);
    bool found = false;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));)
        found = strncmp(entry->d_name, "libarrow-", strlen("libarrow-")) == 0;
    if (folder) closedir(folder);
    return found;
}

static bool load_arrow(const char *own_folder) {
    if (carries_arrow(own_folder) || load_beside_present_arrow()) return true;
    const char *chosen = getenv("QDP_ARROW_DIR");
    if (chosen && *chosen) return load_arrow_in(chosen, ".");
    return load_arrow_in(own_folder, "qdp") ||        /* an installed tree */
           load_arrow_in(own_folder, "../pyarrow") || /* Python's site-packages */
           load_arrow_in(QDP_ARROW_BUILD_DIR, ".") ||
           dlopen(parquet_library, RTLD_NOW | RTLD_LOCAL) || load_from_python();
}

static qdp_status load_plugin(const qdp_arrow_plugin **out, qdp_error *err) {
    char folder[PATH_MAX];
    if (!qdp_own_folder(folder))
        return qdp_fail(err, QDP_EIO, "cannot tell where libqdp lies, to load its Arrow plug-in");
    /* A build from conda-forge needs its own libstdc++, which libqdp's run path leads to. pyarrow's
     * libraries would load the system's older one, and a process has only one. */
    (void)dlopen("libstdc++.so.6", RTLD_NOW | RTLD_LOCAL);
    if (!load_arrow(folder))
        return qdp_fail(
            err, QDP_EINVAL,
            "Parquet, Arrow, JSON Lines, s3:// and gs:// need Apache Arrow: run `pip install "
            "pyarrow==" QDP_ARROW_VERSION "`, or set QDP_ARROW_DIR to the folder that "
            "holds %s and %s",
            arrow_library, parquet_library);
    void *plugin = qdp_load_in(folder, ".", "libqdp_arrow.so");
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

const char *qdp_arrow_version(void) { return QDP_ARROW_VERSION; }

#endif
