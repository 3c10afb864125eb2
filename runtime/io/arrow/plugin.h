/* The boundary between libqdp and the plug-in that wraps Arrow C++. The plug-in calls nothing of
 * libqdp's by name, and no exception crosses. */
#pragma once

#include "base/common.h"
#include "qdp/buffer.h"

QDP_BEGIN_C

struct ArrowArrayStream;

/* ---- Tables ---- */

typedef enum {
    QDP_ARROW_PARQUET,
    QDP_ARROW_IPC_FILE, /* also Feather from version 2 on */
    QDP_ARROW_IPC_STREAM,
    QDP_ARROW_FEATHER_1,
    QDP_ARROW_JSON_LINES,
} qdp_arrow_container;

typedef struct {
    void *context;
    int64_t size; /* -1: it is read once, in order */
    /* Gives all `size` bytes, or those up to the end. Called from several threads at once. */
    qdp_status (*read)(void *context, int64_t offset, void *into, size_t size, size_t *got,
                       qdp_error *err);
} qdp_arrow_input;

typedef enum { QDP_ARROW_NUMBERS, QDP_ARROW_TEXT, QDP_ARROW_OTHER } qdp_arrow_content;

typedef struct {
    const char *name, *type;
    qdp_arrow_content content; /* inside any lists; dates and times count as text */
    qdp_dtype dtype;           /* of numbers; decimals count as float64 */
    bool many_digits;          /* its numbers may be integers that fit neither int64 nor float64 */
    int depth;                 /* of its nested lists, below QDP_MAX_DIMS */
    int64_t lengths[QDP_MAX_DIMS]; /* of the lists from the outside in, or -1 where they vary */
} qdp_arrow_field;

/* It is valid until the table is closed. Each part can be read without those before it. */
typedef struct {
    const qdp_arrow_field *fields;
    int field_count;
    const int64_t *part_rows; /* a stream has one part, of -1 rows */
    int part_count;
    bool columns_apart; /* reading some columns costs nothing of the others */
    const char *pandas; /* the JSON that pandas stores with a table, or NULL */
} qdp_arrow_contents;

/* A field to read. Lists are handed over as large lists, text as large UTF-8, and numbers as
 * `dtype`. */
typedef struct {
    int field;
    qdp_dtype dtype;
    bool as_digits; /* numbers are handed over as text, with every digit */
} qdp_arrow_column;

typedef struct qdp_arrow_table qdp_arrow_table;

/* ---- Object stores ---- */

/* Texts that are not set are empty. */
typedef struct {
    bool google;
    const char *endpoint, *region;
    const char *access_key, *secret_key, *token;
    bool anonymous;
    int retries;
    double timeout; /* seconds */
} qdp_store_settings;

typedef struct qdp_arrow_object qdp_arrow_object;

/* `path` starts with the bucket. `modified` is in nanoseconds since 1970. */
typedef qdp_status qdp_store_visitor(void *context, const char *path, int64_t size,
                                     int64_t modified, qdp_error *err);

typedef struct {
    qdp_status (*open_table)(qdp_arrow_container container, const qdp_arrow_input *input,
                             qdp_arrow_table **out, qdp_arrow_contents *contents, qdp_error *err);
    /* Chooses the columns. It is called once, before the first part is read. With `all`, the user
     * asked for every column, so it is an error if another turns up. */
    qdp_status (*choose)(qdp_arrow_table *table, const qdp_arrow_column *columns, int count,
                         bool all, qdp_error *err);
    /* Asks for batches of this many rows, if they would have fewer. No stream may be running. */
    void (*expect_rows)(qdp_arrow_table *table, int64_t rows);
    /* Starts a stream of validated batches of `count` chosen columns, from `first` on. Several
     * streams may run at once only with `columns_apart`. All must end before the table is
     * closed. */
    qdp_status (*read_part)(qdp_arrow_table *table, int part, int first, int count,
                            struct ArrowArrayStream *out, qdp_error *err);
    void (*close_table)(qdp_arrow_table *table);

    /* Visits the object at `path`, or else those in the folder of that name. */
    qdp_status (*list_objects)(const qdp_store_settings *store, const char *path, bool recursive,
                               qdp_store_visitor *visit, void *context, qdp_error *err);
    qdp_status (*open_object)(const qdp_store_settings *store, const char *path,
                              qdp_arrow_object **out, int64_t *size, qdp_error *err);
    /* Safe on several threads at once. */
    qdp_status (*read_object)(qdp_arrow_object *object, int64_t offset, void *into, size_t size,
                              size_t *got, qdp_error *err);
    void (*close_object)(qdp_arrow_object *object);
} qdp_arrow_plugin;

/* The plug-in's one exported symbol. */
__attribute__((visibility("default"))) extern const qdp_arrow_plugin qdp_arrow_plugin_1;

/* In libqdp: finds and loads the plug-in on first use, or says what to install. */
qdp_status qdp_arrow_load(const qdp_arrow_plugin **out, qdp_error *err);
/* The version that the plug-in was built with, or NULL where there is none. */
const char *qdp_arrow_version(void);

QDP_END_C
