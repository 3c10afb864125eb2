/* The encoders that have been made from one recipe (lua/qdp/recipe.lua), by device and width. */
#pragma once

#include "circuit/chain.h"
#include "embed/binding.h"

/* Stands for the width that the recipe picks when a caller names none. */
enum { BIND_USUAL_WIDTH = -1 };

typedef struct bind_cached_encoder {
    const struct bind_cached_encoder *next;
    qdp_device *device;
    int64_t width;
    qdp_encoder *encoder;
} bind_cached_encoder;

/* It only grows, so that one thread may search it while another adds to it. */
typedef struct {
    const bind_cached_encoder *_Atomic first;
} bind_encoder_cache;

const bind_cached_encoder *bind_find_encoder(const bind_encoder_cache *cache,
                                             const qdp_device *device, int64_t width);
/* Finds the encoder, or makes it from the recipe at the positive index `recipe`. May raise. */
const bind_cached_encoder *bind_make_encoder(lua_State *L, int recipe, bind_encoder_cache *cache,
                                             qdp_device *device, int64_t width);
void bind_clear_encoders(bind_encoder_cache *cache);

qdp_encoder_kind bind_recipe_kind(lua_State *L, int recipe);
qdp_dtype bind_recipe_dtype(lua_State *L, int recipe);
/* Pushes a qdp.EncoderFacts. */
void bind_push_facts(lua_State *L, const bind_cached_encoder *cached);

/* Reads the qdp.Plan at the positive index `table`. Its arrays are left on the stack. */
qdp_plan bind_read_plan(lua_State *L, int table);
/* Likewise a qdp.Chain. */
qdp_lowered_chain bind_read_chain(lua_State *L, int table);
/* Likewise the weights of the qdp.EncoderConfig at `table`, if it has any. */
void bind_read_weights(lua_State *L, int table, qdp_encoder_config *config);
