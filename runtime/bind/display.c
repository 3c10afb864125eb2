/* What lua/qdp/display needs of buffers and the terminal, and its text of a buffer for C callers.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "bind/bind.h"

enum { MOST_AMPLITUDES = 4096, USUAL_COLUMNS = 80 };

/* native.largest_amplitudes(states, row, count): a list of qdp.Amplitude, and the total. */
BIND_FUNCTION(largest_amplitudes) {
    lua_settop(L, 3);
    const int64_t row = bind_check_integer(L, 2, "the row", 1, BIND_MAX_INTEGER) - 1;
    const int count = (int)bind_check_integer(L, 3, "the count", 1, MOST_AMPLITUDES);
    qdp_amplitude *found = bind_scratch(L, (size_t)count, sizeof *found);
    qdp_buffer *states = bind_check_buffer(L, 1);
    double total = 0;
    BIND_ALLOCATE(L, qdp_buffer_layout(states)->device,
                  qdp_largest_amplitudes(states, row, count, found, &total, &err));
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_createtable(L, 0, 4);
        bind_set_number(L, "index", (double)found[i].index);
        bind_set_number(L, "real", found[i].real);
        bind_set_number(L, "imag", found[i].imag);
        bind_set_number(L, "probability",
                        found[i].real * found[i].real + found[i].imag * found[i].imag);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushnumber(L, total);
    return 2;
}

/* native.stdout_columns(): the terminal's width, or nil where standard output is no terminal. */
BIND_FUNCTION(stdout_columns) {
    if (!isatty(STDOUT_FILENO)) return 0;
    struct winsize size;
    const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col;
    lua_pushinteger(L, known ? size.ws_col : USUAL_COLUMNS);
    return 1;
}

typedef struct {
    qdp_buffer *buffer;
    char *text;
} text_request;

static int make_text(lua_State *L) {
    text_request *request = lua_touserdata(L, 1);
    bind_push_library(L, "qdp.display", "text");
    bind_push_buffer(L, request->buffer);
    lua_call(L, 1, 1);
    request->text = strdup(luaL_checkstring(L, -1));
    return 0;
}

qdp_status qdp_buffer_text(qdp_buffer *buffer, char **text, qdp_error *err) {
    lua_State *L = NULL;
    QDP_TRY(bind_open_state(&L, err));
    text_request request = {buffer, NULL};
    const qdp_status status = bind_protected(L, make_text, &request, err);
    lua_close(L);
    QDP_TRY(status);
    if (!request.text) return qdp_fail(err, QDP_ENOMEM, "no host memory for a buffer's text");
    *text = request.text;
    return QDP_OK;
}
