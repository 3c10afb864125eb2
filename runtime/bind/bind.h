/* The userdata that every binding takes and gives. embed/binding.h has the rules for writing one.
 */
#pragma once

#include "embed/binding.h"

extern const bind_type bind_device_type, bind_stream_type, bind_event_type, bind_buffer_type;

/* A Device or its name; nil is the default device. */
qdp_device *bind_check_device(lua_State *L, int index);
void bind_push_device(lua_State *L, qdp_device *device);

qdp_stream *bind_check_stream(lua_State *L, int index);
qdp_stream **bind_new_stream(lua_State *L);
void bind_push_stream(lua_State *L, qdp_stream *stream); /* takes a reference of its own */

qdp_buffer *bind_check_buffer(lua_State *L, int index);
qdp_buffer **bind_new_buffer(lua_State *L);
void bind_push_buffer(lua_State *L, qdp_buffer *buffer); /* takes a reference of its own */
/* Pushes a host Buffer with the nested tables at `real`, and at `imag` unless that is 0. Both
 * indices are positive. A ragged row, a hole or a value that is no number is an error. */
qdp_buffer *bind_push_from_tables(lua_State *L, int real, int imag, qdp_dtype dtype, bool pinned);
/* A Buffer as it is. A table of numbers or rows is replaced, on the stack, by a float64 Buffer. */
qdp_buffer *bind_check_data(lua_State *L, int index);

qdp_stream *bind_stream_option(lua_State *L, int index); /* NULL where there is none */
/* Reads `stream` and `out`, and looks at no other key. */
qdp_call bind_call_options(lua_State *L, int index);
/* Where the options hold `out`, pushes it, so that the call returns the very Buffer it was given.
 * Releases the result on top of the stack first. Returns 1, for `return bind_result(L, 2)`. */
int bind_result(lua_State *L, int options);
