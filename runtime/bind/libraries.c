/* The libraries that are loaded on first use, for `qdp devices`. */
#include "kernels/libraries.h"

#include "bind/bind.h"
#include "io/arrow/plugin.h"
#include "model/libsvm.h"

/* Appends {name = name, found = found}, or with no `found` {name = name, problem = the error}. */
static void append(lua_State *L, const char *name, const char *found, const qdp_error *err) {
    lua_createtable(L, 0, 2);
    lua_pushstring(L, name);
    lua_setfield(L, -2, "name");
    lua_pushstring(L, found ? found : err->text);
    lua_setfield(L, -2, found ? "found" : "problem");
    lua_rawseti(L, -2, (int)lua_objlen(L, -2) + 1);
}

static void append_library(lua_State *L, const char *name, qdp_library *library) {
    qdp_error err;
    append(L, name, qdp_load_library(library, &err) == QDP_OK ? library->path : NULL, &err);
}

/* native.libraries(): loads each one, and lists where it was found or why it was not. */
BIND_FUNCTION(libraries) {
    lua_newtable(L);
#if QDP_WITH_CUDA
    append_library(L, "cuBLAS", qdp_cublas_library());
    append_library(L, "cuSOLVER", qdp_cusolver_library());
#endif
    append_library(L, "LAPACK", qdp_lapack_library());
    append_library(L, "LIBSVM", qdp_libsvm_library());
    const qdp_arrow_plugin *plugin;
    qdp_error err;
    append(L, "Arrow", qdp_arrow_load(&plugin, &err) == QDP_OK ? qdp_arrow_version() : NULL, &err);
    return 1;
}
