/* qdp.buffer, qdp.empty, qdp.zeros, qdp.random and qdp.normal. Each takes its options as
 * argument 2. */
#include <string.h>

#include "bind/bind.h"

#define PLACEMENT_OPTIONS "dtype", "device", "pinned", "stream", "out"
enum { OPTIONS = 2 };

typedef struct {
    qdp_dtype dtype;
    qdp_device *device;
    bool pinned;
} placement;

/* `out` gives the defaults, and must agree with the other options. */
static placement read_placement(lua_State *L, qdp_dtype otherwise) {
    const qdp_buffer *out = bind_call_options(L, OPTIONS).out;
    const qdp_layout *given = out ? qdp_buffer_layout(out) : NULL;
    placement place = {.dtype = given ? given->dtype : otherwise,
                       .device = given ? given->device : qdp_cpu(),
                       .pinned = bind_boolean_option(L, OPTIONS, "pinned", false)};
    const int top = lua_gettop(L);
    if (bind_push_option(L, OPTIONS, "dtype")) place.dtype = bind_check_dtype(L, -1);
    if (bind_push_option(L, OPTIONS, "device")) place.device = bind_check_device(L, -1);
    lua_settop(L, top);
    if (given && (given->dtype != place.dtype || given->device != place.device))
        bind_error(L, "out is %s on %s, not %s on %s", qdp_dtype_name(given->dtype),
                   qdp_device_name(given->device), qdp_dtype_name(place.dtype),
                   qdp_device_name(place.device));
    if (place.pinned && place.device != qdp_cpu())
        bind_error(L, "only host memory can be pinned, and the device is %s",
                   qdp_device_name(place.device));
    return place;
}

/* Pushes `out`, or a new buffer. */
static qdp_buffer *push_target(lua_State *L, qdp_shape shape, placement place) {
    if (bind_push_option(L, OPTIONS, "out")) {
        qdp_buffer *out = bind_check_buffer(L, -1);
        const qdp_shape_text has = qdp_format_shape(qdp_buffer_layout(out)->shape);
        const qdp_shape_text wanted = qdp_format_shape(shape);
        if (strcmp(has.text, wanted.text) != 0)
            bind_error(L, "out has the shape %s, not %s", has.text, wanted.text);
        return out;
    }
    qdp_buffer **slot = bind_new_buffer(L);
    qdp_stream *stream = bind_stream_option(L, OPTIONS);
    BIND_ALLOCATE(
        L, place.device,
        qdp_buffer_empty(place.device, place.dtype, shape, place.pinned, stream, slot, &err));
    return *slot;
}

static qdp_buffer *push_shaped(lua_State *L) {
    lua_settop(L, OPTIONS);
    const qdp_shape shape = bind_check_shape(L, 1);
    return push_target(L, shape, read_placement(L, QDP_FLOAT64));
}

BIND_FUNCTION(empty) {
    BIND_ALLOW_OPTIONS(L, OPTIONS, PLACEMENT_OPTIONS);
    push_shaped(L);
    return 1;
}

BIND_FUNCTION(zeros) {
    BIND_ALLOW_OPTIONS(L, OPTIONS, PLACEMENT_OPTIONS);
    qdp_buffer *buffer = push_shaped(L);
    BIND_CALL(L, qdp_buffer_fill(buffer, 0, 0, bind_stream_option(L, OPTIONS), &err));
    return 1;
}

BIND_FUNCTION(random) {
    BIND_ALLOW_OPTIONS(L, OPTIONS, PLACEMENT_OPTIONS, "seed", "low", "high");
    const uint64_t seed = bind_seed_option(L, OPTIONS);
    const double low = bind_number_option(L, OPTIONS, "low", 0);
    const double high = bind_number_option(L, OPTIONS, "high", 1);
    qdp_buffer *buffer = push_shaped(L);
    BIND_CALL(L, qdp_buffer_random(buffer, seed, low, high, bind_stream_option(L, OPTIONS), &err));
    return 1;
}

BIND_FUNCTION(normal) {
    BIND_ALLOW_OPTIONS(L, OPTIONS, PLACEMENT_OPTIONS, "seed");
    const uint64_t seed = bind_seed_option(L, OPTIONS);
    qdp_buffer *buffer = push_shaped(L);
    BIND_CALL(L, qdp_buffer_normal(buffer, seed, bind_stream_option(L, OPTIONS), &err));
    return 1;
}

BIND_FUNCTION(buffer) {
    lua_settop(L, OPTIONS);
    BIND_ALLOW_OPTIONS(L, OPTIONS, PLACEMENT_OPTIONS, "imag");
    const int imag = bind_push_option(L, OPTIONS, "imag") ? lua_gettop(L) : 0;
    const placement place = read_placement(L, imag ? QDP_COMPLEX128 : QDP_FLOAT64);
    if (imag && !qdp_dtype_is_complex(place.dtype))
        bind_error(L, "option \"imag\" needs a complex dtype, not %s", qdp_dtype_name(place.dtype));
    qdp_buffer *values = bind_push_from_tables(L, 1, imag, place.dtype, place.pinned);
    if (place.device == qdp_cpu() && !bind_call_options(L, OPTIONS).out) return 1;

    qdp_buffer *target = push_target(L, qdp_buffer_layout(values)->shape, place);
    qdp_stream *stream = bind_stream_option(L, OPTIONS);
    BIND_ALLOCATE(L, place.device, qdp_buffer_copy(target, values, stream, &err));
    bind_drop(L, -2);
    return 1;
}
