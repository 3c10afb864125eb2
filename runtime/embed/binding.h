/* How C functions are bound to Lua: errors, userdata types and argument checks.
 *
 * Any Lua call may raise, and any Lua allocation may run finalizers. So a binding first makes the
 * empty userdata of its result and its scratch memory, then checks its handles, then calls the core
 * straight into the result's slot:
 *
 *     BIND_METHOD(bind_buffer_type, doubled) {
 *         lua_settop(L, 2);
 *         qdp_buffer **result = bind_new_buffer(L);
 *         qdp_buffer *buffer = bind_check_buffer(L, 1);
 *         const qdp_call call = bind_call_options(L, 2);
 *         BIND_ALLOCATE(L, bind_device_of(buffer),
 *                       qdp_buffer_doubled(buffer, &call, result, &err));
 *         return 1;
 *     }
 *
 * Every error raised here begins with the file and line of the user's script, even when the binding
 * was called by the Lua library. The luaL_check and luaL_error functions do not do that. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "qdp.h"

/* ---- States ---- */

/* A state with the standard libraries and the qdp library. End it with lua_close. */
qdp_status bind_open_state(lua_State **out, qdp_error *err);
/* Calls `body` with `context` as a light userdata at index 1, and catches what it raises. An error
 * of libqdp keeps its status and cause; any other is QDP_EINVAL. The stack is left as it was. */
qdp_status bind_protected(lua_State *L, lua_CFunction body, void *context, qdp_error *err);
/* Calls bind_protected in a new state, which it then closes. */
qdp_status bind_in_new_state(lua_CFunction body, void *context, qdp_error *err);
/* Gives the string on top of the stack as a copy from malloc. `what` names it in an error. */
char *bind_copy_text(lua_State *L, const char *what);
/* Pushes require(module)[name]. */
void bind_push_library(lua_State *L, const char *module, const char *name);

/* ---- Errors ---- */

/* Takes all of printf's formats. */
_Noreturn void bind_error(lua_State *L, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void bind_raise(lua_State *L, qdp_status status, const qdp_error *err);
/* "<what> must be <expected>, not <the value at index>" */
_Noreturn void bind_wrong_value(lua_State *L, int index, const char *what, const char *expected);
/* Pushes and returns a value as messages show it: 1.5, "abc", nil, a table, a Buffer. */
const char *bind_describe(lua_State *L, int index);

/* Makes a call to the core, which may use the name `err`, and raises if it fails. */
#define BIND_CALL(L, call)                                                                         \
    do {                                                                                           \
        qdp_error err;                                                                             \
        const qdp_status called_ = (call);                                                         \
        if (called_ != QDP_OK) bind_raise(L, called_, &err);                                       \
    } while (0)

/* ---- Memory ---- */

/* Lua's collector cannot see a buffer's bytes, so a call that allocates on `device` or the host
 * goes through this. It collects garbage when enough bytes have piled up. When memory runs out it
 * collects, waits, trims and makes the call once more. Checked handles stay valid throughout. */
#define BIND_ALLOCATE(L, device, call)                                                             \
    do {                                                                                           \
        qdp_error err;                                                                             \
        bind_pace_collector(L, device);                                                            \
        qdp_status called_ = (call);                                                               \
        if (called_ == QDP_ENOMEM && bind_reclaim(L, device)) called_ = (call);                    \
        if (called_ != QDP_OK) bind_raise(L, called_, &err);                                       \
    } while (0)
void bind_pace_collector(lua_State *L, qdp_device *device);
void bind_collect_garbage(lua_State *L); /* thorough and slow, for when memory is short */
bool bind_reclaim(lua_State *L, qdp_device *device); /* whether to try again */

/* Pushes `count` zeroed items of `size` bytes, which last while they stay on the stack. */
void *bind_scratch(lua_State *L, size_t count, size_t size);
/* Pushes an empty slot for one pointer from malloc, which the collector frees. */
void *bind_new_malloced(lua_State *L);

/* ---- Types: a userdata that owns one handle of the core ---- */

typedef struct {
    const char *name;              /* "Buffer": what messages and qdp.options call it */
    const char *ended;             /* "freed": completes "the Buffer has been ..." */
    void (*release)(void *handle); /* never given NULL; NULL for a handle that nobody owns */
} bind_type;

/* Pushes an empty userdata and returns its slot (a T **). It owns whatever lands there. */
void *bind_new(lua_State *L, const bind_type *type);
bool bind_is(lua_State *L, int index, const bind_type *type);
/* The handle, borrowed. Raises for another type and for a handle that has ended. */
void *bind_check(lua_State *L, int index, const bind_type *type);
/* The whole body of a :close() or :free() method. A second call does nothing. */
int bind_close(lua_State *L, const bind_type *type);
/* Releases the handle of a userdata that the binding made, without waiting for the collector. */
void bind_drop(lua_State *L, int index);
/* Whether the userdata at `index`, which must be of the type, still has its handle. */
bool bind_is_open(lua_State *L, int index, const bind_type *type);
/* A userdata's bind_type name, or else Lua's name for the type. */
const char *bind_type_name(lua_State *L, int index);

/* ---- Bindings ---- */

/* Each of these starts a function of `lua_State *L`, which every new state then has.
 *
 * A function goes into the table that `require "qdp.native"` gives. A method may be a metamethod. A
 * field is called with the userdata when its name is read. The Lua library can add to a type too,
 * through native.types[name].methods, .fields and .metatable. */
#define BIND_FUNCTION(name) BIND_ENTRY(native_##name, #name, NULL, false)
#define BIND_METHOD(type, name) BIND_ENTRY(type##_##name, #name, &(type), false)
#define BIND_FIELD(type, name) BIND_ENTRY(type##_##name, #name, &(type), true)

typedef struct bind_entry {
    const char *name;
    lua_CFunction function;
    const bind_type *type;
    bool is_field;
    const struct bind_entry *next;
} bind_entry;
void bind_register(bind_entry *entry);

#define BIND_ENTRY(function, name, type, is_field)                                                 \
    static int function(lua_State *L);                                                             \
    __attribute__((constructor)) static void register_##function(void) {                           \
        static bind_entry entry = {name, function, type, is_field, NULL};                          \
        bind_register(&entry);                                                                     \
    }                                                                                              \
    static int function(lua_State *L)

/* ---- Arguments. `what` names the value in messages. ---- */

double bind_check_number(lua_State *L, int index, const char *what);
int64_t bind_check_integer(lua_State *L, int index, const char *what, int64_t least, int64_t most);
/* Refuses a string with a zero byte, which C would cut short. */
const char *bind_check_string(lua_State *L, int index, const char *what);
/* A whole number, a light userdata or an FFI pointer. It may run finalizers, so check it first. */
uintptr_t bind_check_address(lua_State *L, int index, const char *what);
/* Gives the number of keys, so that a hole or a stray key shows up as a nil among the items. */
int bind_check_list(lua_State *L, int index, const char *what, const char *expected);
qdp_dtype bind_check_dtype(lua_State *L, int index);
/* A list of sizes, or one size. A size of -1 passes, for the core to judge. */
qdp_shape bind_check_shape(lua_State *L, int index);

/* Pushes a list of the values, each with `offset` added. NULL stands for 0, 1, 2 and so on. */
void bind_push_integers(lua_State *L, const int64_t *values, int64_t count, int64_t offset);
/* Pushes a list of strings. */
void bind_push_words(lua_State *L, int count, const char *const *words);

/* Set a field of the table on top of the stack. A NULL string leaves it nil. */
void bind_set_number(lua_State *L, const char *field, double value);
void bind_set_string(lua_State *L, const char *field, const char *value);

/* A Lua number holds every whole number up to this one exactly. */
#define BIND_MAX_INTEGER (INT64_C(1) << 53)

/* ---- Options. `index` is positive, and the value there is a table or nil. ---- */

/* Refuses any key but the names given, and suggests the nearest. */
#define BIND_ALLOW_OPTIONS(L, index, ...)                                                          \
    bind_allow_options(L, index, (const char *const[]){__VA_ARGS__, NULL})
void bind_allow_options(lua_State *L, int index, const char *const *names);
/* Pushes the option and returns true, or pushes nothing and returns false where it is nil. */
bool bind_push_option(lua_State *L, int index, const char *name);
double bind_number_option(lua_State *L, int index, const char *name, double otherwise);
int64_t bind_integer_option(lua_State *L, int index, const char *name, int64_t least, int64_t most,
                            int64_t otherwise);
bool bind_boolean_option(lua_State *L, int index, const char *name, bool otherwise);
const char *bind_string_option(lua_State *L, int index, const char *name, const char *otherwise);
uint64_t bind_seed_option(lua_State *L, int index); /* `seed`, or else a fresh one */
