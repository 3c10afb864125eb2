/* native.to_utf8, through which the Lua library turns bytes into text. */
#include "base/text.h"
#include "embed/binding.h"

/* native.to_utf8(bytes, most_bytes?, starts_file?) reads the bytes in the default character set.
 * It returns the text, and whether that is all of them. */
BIND_FUNCTION(to_utf8) {
    size_t size = 0;
    const char *bytes = luaL_checklstring(L, 1, &size);
    const size_t room = (size_t)luaL_optinteger(L, 2, (lua_Integer)(QDP_TEXT_GROWTH * size));
    const bool starts_file = lua_toboolean(L, 3);
    char *text = bind_scratch(L, room + 1, 1);
    qdp_converted done;
    BIND_CALL(L, qdp_to_utf8(bytes, size, starts_file, text, room, &done, &err));
    lua_pushlstring(L, text, done.written);
    lua_pushboolean(L, done.read == size);
    return 2;
}
