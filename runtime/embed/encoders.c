#include "embed/encoders.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/encoder.h"

const bind_cached_encoder *bind_find_encoder(const bind_encoder_cache *cache,
                                             const qdp_device *device, int64_t width) {
    const bind_cached_encoder *entry = cache->first;
    while (entry && (entry->device != device || entry->width != width)) entry = entry->next;
    return entry;
}

void bind_clear_encoders(bind_encoder_cache *cache) {
    for (const bind_cached_encoder *entry = cache->first, *next; entry; entry = next) {
        next = entry->next;
        qdp_encoder_release(entry->encoder);
        free((void *)entry);
    }
    cache->first = NULL;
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

static qdp_status add_entry(bind_encoder_cache *cache, const qdp_encoder_config *config,
                            const qdp_lowered_chain *chain, const char *why_no_chain, int64_t width,
                            qdp_error *err) {
    qdp_encoder *encoder = NULL;
    QDP_TRY(qdp_encoder_create_with_chain(config, chain, why_no_chain, &encoder, err));
    bind_cached_encoder *entry = malloc(sizeof *entry);
    if (!entry) {
        qdp_encoder_release(encoder);
        return qdp_fail(err, QDP_ENOMEM, "no host memory for an encoder");
    }
    *entry = (bind_cached_encoder){cache->first, config->device, width, encoder};
    cache->first = entry;
    return QDP_OK;
}

/* Makes the entry for the qdp.EncoderConfig at the positive index `from`. */
static void add_from_config(lua_State *L, int recipe, int from, bind_encoder_cache *cache,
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
    qdp_lowered_chain lowered;
    const qdp_lowered_chain *chain = NULL;
    if (bind_push_option(L, from, "chain")) {
        lowered = bind_read_chain(L, lua_gettop(L));
        chain = &lowered;
    }
    const char *why_no_chain = bind_string_option(L, from, "why_no_chain", NULL);
    bind_read_weights(L, from, &config);
    BIND_ALLOCATE(L, device, add_entry(cache, &config, chain, why_no_chain, width, &err));
}

const bind_cached_encoder *bind_make_encoder(lua_State *L, int recipe, bind_encoder_cache *cache,
                                             qdp_device *device, int64_t width) {
    const int top = lua_gettop(L), config = top + 1;
    luaL_checkstack(L, LUA_MINSTACK, "an encoder");
    lua_getfield(L, recipe, "config");
    lua_pushvalue(L, recipe);
    if (width == BIND_USUAL_WIDTH) lua_pushnil(L);
    else lua_pushnumber(L, (double)width);
    lua_call(L, 2, 1);
    width = bind_integer_option(L, config, "width", 1, BIND_MAX_INTEGER, 1);
    if (!bind_find_encoder(cache, device, width))
        add_from_config(L, recipe, config, cache, device, width);
    lua_settop(L, top);
    return bind_find_encoder(cache, device, width);
}

void bind_push_facts(lua_State *L, const bind_cached_encoder *cached) {
    lua_newtable(L);
    bind_set_string(L, "device", qdp_device_name(cached->device));
    bind_set_string(L, "engine", qdp_encoder_engine(cached->encoder));
    bind_set_string(L, "states_engine", cached->encoder->engine->name);
    bind_set_number(L, "passes", qdp_encoder_passes(cached->encoder));
    const qdp_plan *plan = qdp_encoder_get_config(cached->encoder)->plan;
    if (!plan) return;
    char hash[17];
    (void)snprintf(hash, sizeof hash, "%016" PRIx64, qdp_plan_hash(plan));
    bind_set_string(L, "hash", hash);
}

/* native.fail_data(message): an error that a C caller sees as QDP_EDATA. */
BIND_FUNCTION(fail_data) {
    qdp_error err;
    const char *message = bind_check_string(L, 1, "the message");
    bind_raise(L, qdp_fail(&err, QDP_EDATA, "%s", message), &err);
}
