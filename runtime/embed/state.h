/* What the files of this folder share about a Lua state. Bindings use binding.h. */
#pragma once

#include "embed/binding.h"

/* The start of the chunk name of every file of the Lua library. */
#define BIND_LIBRARY_CHUNK "@[qdp]/"

enum { BIND_PACED_DEVICES = 64 };

typedef struct {
    uint64_t step;     /* how many new bytes call for a collection */
    uint64_t baseline; /* the fewest live bytes since the last one */
} bind_pace;

/* One for each Lua state. */
typedef struct {
    bind_pace pace[BIND_PACED_DEVICES]; /* the CPU, then the GPUs */
    uint64_t streams_opened;
    bool collecting;  /* finalizers are running, under a binding that holds checked handles */
    bool watched;     /* bind_watched is running */
    bool stopping;    /* and has been interrupted */
    qdp_error raised; /* the latest error that bind_raise has raised */
} bind_state;

bind_state *bind_state_of(lua_State *L);

/* Like bind_protected, but qdp_check_interrupt ends the call, whatever its Lua code does or
 * catches. It turns the state's JIT compiler off. The state stays usable. */
qdp_status bind_watched(lua_State *L, lua_CFunction body, void *context, qdp_error *err);
/* Call before raising QDP_EINTERRUPT. */
void bind_note_interrupt(lua_State *L);

/* Call before running a user's script, so that it can load C modules. */
void bind_share_lua_symbols(void);
/* Waits for the devices, and closes the state. */
void bind_close_state(lua_State *L);
/* Pushes the table that `require "qdp.native"` gives. */
void bind_push_native(lua_State *L);
/* Adds a method or a field to its type. */
void bind_add_to_type(lua_State *L, const bind_entry *entry);

/* Call before opening a stream. A stream looks small to Lua's collector, but it holds a thread or a
 * driver's queue. */
void bind_pace_streams(lua_State *L, qdp_device *device);

/* The files under lua/, by rising path. The build writes this table, and ends it with NULLs. */
typedef struct {
    const char *path; /* "qdp/init.lua" */
    const unsigned char *text;
    size_t size;
} bind_file;
extern const bind_file bind_files[];

/* The name of which `name` is most likely a misspelling, or NULL if none is close. */
const char *bind_nearest(const char *name, const char *const *names);
