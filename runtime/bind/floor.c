/* The kernel that the benchmark compares each encoding with. */
#include "bind/bind.h"

/* native.floor(input, output, {stream}) */
BIND_FUNCTION(floor) {
    lua_settop(L, 3);
    BIND_ALLOW_OPTIONS(L, 3, "stream");
    qdp_stream *stream = bind_stream_option(L, 3);
    BIND_CALL(L, qdp_floor(bind_check_buffer(L, 1), bind_check_buffer(L, 2), stream, &err));
    return 0;
}
