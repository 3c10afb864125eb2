/* A job table, as lua/qdp/pipeline.lua passes it, turned into a qdp_job whose hooks call Lua. */
#pragma once

#include "bind/bind.h"

/* Empty when zeroed. It holds a reference to what the core goes on using, so that a hook cannot
 * free any of it. */
typedef struct {
    qdp_job job;
    qdp_encoder *encoder;
    qdp_source *taken_source;
    lua_State *state; /* between bind_job_enter and bind_job_leave, else NULL */
    int top;
    size_t given_bytes; /* of the states handed to Lua since the last collection */
    double next_collection;
} bind_job;

/* `table` is a positive index, here and below. It may raise, so a userdata must own `self`. */
void bind_job_read(lua_State *L, int table, const qdp_option_table *options, bind_job *self);
/* It may be called again. */
void bind_job_release_inputs(bind_job *job);

/* Call these before and after each call to the core that may run hooks. If that call failed,
 * bind_job_leave raises its error. If a hook was the cause, it raises what the hook raised. */
void bind_job_enter(lua_State *L, int table, bind_job *job);
void bind_job_leave(lua_State *L, int table, bind_job *job, qdp_status status,
                    const qdp_error *err);

/* Pushes the states, and the table that describes them. */
void bind_push_batch(lua_State *L, bind_job *job, const qdp_batch *batch);
