/* What lua/qdp/display needs of buffers and the terminal, and its text of a buffer for C callers.
 */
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
    BIND_ALLOCATE(L, bind_device_of(states),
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
    char **text;
} text_request;

static int make_text(lua_State *L) {
    text_request *request = lua_touserdata(L, 1);
    bind_push_library(L, "qdp.display", "text");
    bind_push_buffer(L, request->buffer);
    lua_call(L, 1, 1);
    *request->text = bind_copy_text(L, "a buffer's text");
    return 0;
}

qdp_status qdp_buffer_text(qdp_buffer *buffer, char **text, qdp_error *err) {
    return bind_in_new_state(make_text, &(text_request){buffer, text}, err);
}
