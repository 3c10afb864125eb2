/* qdp_run_script, and what lua/qdp/script.lua needs of the process. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/descriptors.h"
#include "embed/state.h"
#include "io/outfile.h"
#include "qdp/trace.h"

typedef struct {
    const char *path;
    int count;
    const char *const *words;
    char **result;
} invocation;

static void check_interrupt(lua_State *L, lua_Debug *unused) {
    (void)unused;
    BIND_CALL(L, qdp_check_interrupt(&err));
}

static int run_script(lua_State *L) {
    enum { INSTRUCTIONS_BETWEEN_CHECKS = 1000000 };
    const invocation *call = lua_touserdata(L, 1);
    lua_sethook(L, check_interrupt, LUA_MASKCOUNT, INSTRUCTIONS_BETWEEN_CHECKS);
    bind_push_library(L, "qdp.script", "run_embedded");
    lua_pushstring(L, call->path);
    bind_push_words(L, call->count, call->words);
    lua_call(L, 2, 1);
    if (call->result) *call->result = bind_copy_text(L, "the script's result");
    return 0;
}

qdp_status qdp_run_script(const char *path, int count, const char *const *arguments, char **result,
                          qdp_error *err) {
    qdp_reserve_standard_descriptors(); /* the script may open files of its own */
    bind_share_lua_symbols();
    lua_State *L = NULL;
    QDP_TRY(bind_open_state(&L, err));
    invocation call = {.path = path, .count = count, .words = arguments, .result = result};
    const qdp_status status = bind_protected(L, run_script, &call, err);
    if (status == QDP_EINTERRUPT) lua_close(L);
    else bind_close_state(L);
    return status;
}

/* native.real_path(path): absolute and free of links, or nil where there is no such file. */
BIND_FUNCTION(real_path) {
    char path[PATH_MAX];
    lua_pushstring(L, realpath(bind_check_string(L, 1, "the path"), path));
    return 1;
}

BIND_FUNCTION(protect_file) {
    BIND_CALL(L, qdp_protect_file(bind_check_string(L, 1, "the path"), &err));
    return 0;
}

/* native.write_file(path, text) replaces the file only once the new one is whole. */
BIND_FUNCTION(write_file) {
    const char *path = bind_check_string(L, 1, "the path");
    const char *text = bind_check_string(L, 2, "the text");
    BIND_CALL(L, qdp_write_whole_file(path, text, strlen(text), &err));
    return 0;
}

/* The file that libqdp was loaded from. */
BIND_FUNCTION(library_path) {
    Dl_info library;
    char path[PATH_MAX];
    const bool found = dladdr((void *)qdp_run_script, &library);
    lua_pushstring(L, found ? realpath(library.dli_fname, path) : NULL);
    return 1;
}

BIND_FUNCTION(setenv) {
    const char *name = bind_check_string(L, 1, "the name");
    if (setenv(name, bind_check_string(L, 2, "the value"), 1) != 0)
        bind_error(L, "cannot set %s: %s", name, strerror(errno));
    return 0;
}

BIND_FUNCTION(set_quiet) {
    qdp_set_quiet(lua_toboolean(L, 1));
    return 0;
}

BIND_FUNCTION(trace_start) {
    BIND_CALL(L, qdp_trace_start(bind_check_string(L, 1, "the trace's path"), &err));
    return 0;
}

BIND_FUNCTION(trace_stop) {
    BIND_CALL(L, qdp_trace_stop(&err));
    return 0;
}
