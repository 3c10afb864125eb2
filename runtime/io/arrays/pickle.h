/* Reads a Python pickle as data. Nothing is imported or called: a call stays a node of the tree. */
#pragma once

#include "io/reader.h"

typedef enum {
    QDP_PICKLE_OTHER,      /* None, a float, bytes, a huge integer, or what is not there */
    QDP_PICKLE_INTEGER,    /* `number`; booleans too */
    QDP_PICKLE_STRING,     /* `text`, of `number` bytes */
    QDP_PICKLE_LIST,       /* `items`; tuples and sets too */
    QDP_PICKLE_DICT,       /* `items`: a key, its value, the next key */
    QDP_PICKLE_GLOBAL,     /* `number`: what the caller's `resolve` gave for its name */
    QDP_PICKLE_CALL,       /* `number` of the global, `argument`, and `items` if used as a dict */
    QDP_PICKLE_PERSISTENT, /* `argument` is its id */
} qdp_pickle_kind;

/* Values may be shared, and may contain themselves. */
typedef struct qdp_pickled qdp_pickled;
struct qdp_pickled {
    qdp_pickle_kind kind;
    int64_t number;
    const char *text; /* points into the pickle, and has no zero at its end */
    const qdp_pickled *argument;
    qdp_pickled **items;
    int64_t count;
};

/* A pickle, or several in a row. The caller sets the first group, and zeroes the rest. */
typedef struct {
    const uint8_t *at, *end;
    /* Gives a number for a name such as "torch.Size", or -1 to refuse the pickle. */
    int (*resolve)(const char *name);

    qdp_pickled **values; /* all that were made */
    int64_t count;
} qdp_pickle;

/* Reads the next pickle. The result lasts until qdp_pickle_free. */
qdp_status qdp_pickle_load(qdp_pickle *pickle, const qdp_pickled **out, qdp_error *err);
void qdp_pickle_free(qdp_pickle *pickle);

/* Never NULL: an item that is not there is of the kind QDP_PICKLE_OTHER. */
const qdp_pickled *qdp_pickle_item(const qdp_pickled *container, int64_t index);
const qdp_pickled *qdp_pickle_field(const qdp_pickled *dict, const char *key);
