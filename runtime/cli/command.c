/* qdp_main: the command line. The commands themselves are in lua/qdp/commands. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/printable.h"
#include "cli/interrupt.h"
#include "embed/state.h"

typedef struct {
    const char *program;
    int count;
    const char *const *words;
    int exit_status;
} invocation;

static int run_command(lua_State *L) {
    invocation *call = lua_touserdata(L, 1);
    bind_push_library(L, "qdp.cli", "main");
    lua_pushstring(L, call->program);
    bind_push_words(L, call->count, call->words);
    lua_call(L, 2, 1);
    call->exit_status = (int)lua_tointeger(L, -1);
    return 0;
}

int qdp_main(int argc, const char *const *argv) {
    qdp_reserve_standard_descriptors();
    bind_share_lua_symbols();
    (void)signal(SIGXFSZ, SIG_IGN); /* a file past its size limit is then an ordinary error */
    lua_State *L = NULL;
    qdp_error err;
    invocation call = {argc > 0 ? argv[0] : "qdp", argc > 0 ? argc - 1 : 0, argv + 1, 1};
    if (bind_open_state(&L, &err) != QDP_OK) {
        qdp_notice("%s", err.text);
        return EXIT_FAILURE;
    }
    bind_catch_interrupts(L);
    if (bind_protected(L, run_command, &call, &err) != QDP_OK) qdp_notice("%s", err.text);
    bind_forget_interrupted_state();
    bind_close_state(L);
    const bool lost_output = fflush(stdout) != 0 || ferror(stdout);
    /* An ordinary exit would wait for whatever is still queued on the GPU. */
    if (bind_release_interrupts()) _exit(BIND_EXIT_INTERRUPTED);
    if (!lost_output || call.exit_status != 0) return call.exit_status;
    qdp_notice("cannot write to standard output");
    return EXIT_FAILURE;
}
