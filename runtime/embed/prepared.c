#include "embed/prepared.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const bind_prepared *bind_find_prepared(const bind_prepared_list *list, const qdp_device *device,
                                        int64_t width) {
    const bind_prepared *entry = list->first;
    while (entry && (entry->device != device || entry->width != width)) entry = entry->next;
    return entry;
}

void bind_clear_prepared(bind_prepared_list *list) {
    for (const bind_prepared *entry = list->first, *next; entry; entry = next) {
        next = entry->next;
        qdp_encoder_release(entry->encoder);
        free((void *)entry);
    }
    list->first = NULL;
}

qdp_encoder_kind bind_recipe_kind(lua_State *L, int recipe) {
    static const char *const kinds[] = {
        [QDP_AMPLITUDE] = "amplitude", [QDP_BASIS] = "basis", [QDP_CIRCUIT] = "circuit", NULL};
    lua_getfield(L, recipe, "kind");
    const qdp_encoder_kind kind = (qdp_encoder_kind)luaL_checkoption(L, -1, NULL, kinds);
    lua_pop(L, 1);
    return kind;
}

qdp_dtype bind_recipe_dtype(lua_State *L, int recipe) {
    lua_getfield(L, recipe, "dtype");
    const qdp_dtype dtype = bind_check_dtype(L, lua_gettop(L));
    lua_pop(L, 1);
    return dtype;
}

static qdp_status add_entry(bind_prepared_list *list, const qdp_encoder_config *config,
                            int64_t width, qdp_error *err) {
    qdp_encoder *encoder = NULL;
    QDP_TRY(qdp_encoder_create(config, &encoder, err));
    bind_prepared *entry = malloc(sizeof *entry);
    if (!entry) {
        qdp_encoder_release(encoder);
        return qdp_fail(err, QDP_ENOMEM, "no host memory for an encoder");
    }
    *entry = (bind_prepared){list->first, config->device, width, encoder};
    list->first = entry;
    return QDP_OK;
}

/* Makes the entry for the qdp.Configuration at the positive index `from`. */
static void add_configured(lua_State *L, int recipe, int from, bind_prepared_list *list,
                           qdp_device *device, int64_t width) {
    qdp_encoder_config config = {
        .device = device,
        .kind = bind_recipe_kind(L, recipe),
        .qubits = (int)bind_integer_option(L, from, "qubits", 1, INT32_MAX, 1),
        .dtype = bind_recipe_dtype(L, recipe),
        .keep_bad_rows = bind_boolean_option(L, from, "keep_bad_rows", false),
        .pad = bind_number_option(L, from, "pad", 0),
        .meta = bind_string_option(L, from, "meta", NULL),
    };
    qdp_plan plan;
    if (bind_push_option(L, from, "plan")) {
        plan = bind_read_plan(L, lua_gettop(L));
        config.plan = &plan;
    }
    BIND_ALLOCATE(L, device, add_entry(list, &config, width, &err));
}

const bind_prepared *bind_prepare(lua_State *L, int recipe, bind_prepared_list *list,
                                  qdp_device *device, int64_t width) {
    const int top = lua_gettop(L), configuration = top + 1;
    luaL_checkstack(L, LUA_MINSTACK, "an encoder");
    lua_getfield(L, recipe, "configure");
    lua_pushvalue(L, recipe);
    if (width == BIND_USUAL_WIDTH) lua_pushnil(L);
    else lua_pushnumber(L, (double)width);
    lua_call(L, 2, 1);
    width = bind_integer_option(L, configuration, "width", 1, BIND_MAX_INTEGER, 1);
    if (!bind_find_prepared(list, device, width))
        add_configured(L, recipe, configuration, list, device, width);
    lua_settop(L, top);
    return bind_find_prepared(list, device, width);
}

void bind_push_facts(lua_State *L, const bind_prepared *prepared) {
    lua_newtable(L);
    lua_pushstring(L, qdp_device_name(prepared->device));
    lua_setfield(L, -2, "device");
    lua_pushinteger(L, qdp_encoder_passes(prepared->encoder));
    lua_setfield(L, -2, "passes");
    const qdp_plan *plan = qdp_encoder_get_config(prepared->encoder)->plan;
    if (!plan) return;
    char hash[17];
    (void)snprintf(hash, sizeof hash, "%016" PRIx64, qdp_plan_hash(plan));
    lua_pushstring(L, hash);
    lua_setfield(L, -2, "hash");
}

/* native.fail_data(message): an error that a C caller sees as QDP_EDATA. */
static int native_fail_data(lua_State *L) {
    qdp_error err;
    const char *message = bind_check_string(L, 1, "the message");
    bind_raise(L, qdp_fail(&err, QDP_EDATA, "%s", message), &err);
}

BIND_MODULE(prepared) {
    static const luaL_Reg functions[] = {{"fail_data", native_fail_data}, {NULL, NULL}};
    bind_functions(L, functions);
}
