/* The core's encoders that have been made from one recipe of lua/qdp/recipe.lua. */
#ifndef QDP_EMBED_PREPARED_H
#define QDP_EMBED_PREPARED_H

#include "embed/binding.h"

/* Stands for the width that the recipe picks when a caller names none. */
enum { BIND_USUAL_WIDTH = -1 };

typedef struct bind_prepared {
    const struct bind_prepared *next;
    qdp_device *device;
    int64_t width;
    qdp_encoder *encoder;
} bind_prepared;

/* Only grows, so that one thread may search it while another adds to it. */
typedef struct {
    const bind_prepared *_Atomic first;
} bind_prepared_list;

const bind_prepared *bind_find_prepared(const bind_prepared_list *list, const qdp_device *device,
                                        int64_t width);
/* Finds the entry, or makes it from the recipe at the positive index `recipe`. May raise. */
const bind_prepared *bind_prepare(lua_State *L, int recipe, bind_prepared_list *list,
                                  qdp_device *device, int64_t width);
void bind_clear_prepared(bind_prepared_list *list);

qdp_encoder_kind bind_recipe_kind(lua_State *L, int recipe);
qdp_dtype bind_recipe_dtype(lua_State *L, int recipe);
/* Pushes a qdp.EncoderFacts. */
void bind_push_facts(lua_State *L, const bind_prepared *prepared);

/* Reads the qdp.Plan at the positive index `table`. Its arrays are left on the stack. */
qdp_plan bind_read_plan(lua_State *L, int table);

#endif
