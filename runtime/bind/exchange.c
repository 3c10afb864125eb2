/* DLPack tensors as bare addresses. lua/qdp/exchange.lua gives them their public form. */
#include "bind/bind.h"

enum { FIRST_VALID_ADDRESS = 4096 }; /* Linux maps nothing into the first page */

BIND_FUNCTION(export) {
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    BIND_ALLOW_OPTIONS(L, 2, "stream", "legacy");
    const qdp_consumer *consumer = &(qdp_consumer){.stream = bind_stream_option(L, 2)};
    if (bind_boolean_option(L, 2, "legacy", false)) {
        struct DLManagedTensor *tensor = NULL;
        BIND_CALL(L, qdp_buffer_export_legacy(buffer, consumer, &tensor, &err));
        lua_pushlightuserdata(L, tensor);
    } else {
        struct DLManagedTensorVersioned *tensor = NULL;
        BIND_CALL(L, qdp_buffer_export(buffer, consumer, &tensor, &err));
        lua_pushlightuserdata(L, tensor);
    }
    return 1;
}

/* If the core refuses the tensor, it has called the deleter, and this returns nil and the message.
 * A wrong argument raises instead, and the tensor stays the caller's. */
BIND_FUNCTION(import) {
    lua_settop(L, 2);
    void *tensor = (void *)bind_check_address(L, 1, "the tensor");
    if (!tensor) bind_error(L, "the tensor is a null pointer");
    if ((uintptr_t)tensor < FIRST_VALID_ADDRESS)
        bind_error(L, "the tensor is a number, not a pointer");
    qdp_buffer **result = bind_new_buffer(L);
    qdp_stream *stream = bind_stream_option(L, 2);
    qdp_error err;
    const qdp_status status = bind_boolean_option(L, 2, "legacy", false)
                                  ? qdp_buffer_import_legacy(tensor, stream, result, &err)
                                  : qdp_buffer_import(tensor, stream, result, &err);
    if (status == QDP_OK) return 1;
    lua_pushnil(L);
    lua_pushstring(L, err.text);
    return 2;
}
