/* Option tables, for the bindings of other languages.
 *
 * Each options struct has one table, which declares every option's name, type, bounds and default.
 * A binding turns what the user gave into a qdp_value, and qdp_options_read checks it and fills in
 * the struct. So all languages accept and refuse the same values. C callers set the fields. */
#ifndef QDP_OPTIONS_H
#define QDP_OPTIONS_H

#include "qdp/base.h"

QDP_BEGIN_API

/* Memory that is freed all at once. It is empty when zeroed. */
typedef struct {
    struct qdp_arena_block *newest;
} qdp_arena;

void *qdp_arena_allocate(qdp_arena *arena, size_t bytes); /* zeroed; NULL when out of memory */
void qdp_arena_free(qdp_arena *arena);                    /* leaves it empty */

typedef enum {
    QDP_VALUE_NONE,
    QDP_VALUE_BOOLEAN, /* `number` is 0 or 1 */
    QDP_VALUE_NUMBER,
    QDP_VALUE_TEXT,
    QDP_VALUE_PATH,   /* a text that the language knows to name a file */
    QDP_VALUE_TABLE,  /* a list or a mapping */
    QDP_VALUE_SCALER, /* `handle` is a qdp_scaler */
    QDP_VALUE_OTHER,  /* no option takes it; `text` is the name of its type */
} qdp_value_kind;

/* No option has tables within tables deeper than this, counting the table of all options. */
enum { QDP_VALUE_DEPTH = 5 };

typedef struct qdp_value {
    qdp_value_kind kind;
    const char *name;   /* its key in a mapping; NULL in a list */
    long double number; /* wide enough for a seed of 64 bits */
    const char *text;
    void *handle;
    const struct qdp_value *items;
    int64_t count;
} qdp_value;

/* Gives the value a copy of the text. Returns false when out of memory. */
bool qdp_value_set_text(qdp_value *value, qdp_value_kind kind, const char *text, size_t size,
                        qdp_arena *arena);

/* How a language numbers columns, and how messages spell its values. */
typedef struct {
    int first_column; /* 0 or 1; negative numbers count from the end in either case */
    char quote;
    const char *booleans[2]; /* false, then true */
    bool has_integers;       /* if not, a number past 2^53 may have been rounded */
} qdp_dialect;

typedef struct qdp_option_table qdp_option_table;

/* Makes the table's struct in the arena, from the mapping `given`. Keys that the table does not
 * have are ignored. The struct also points into `given`. */
qdp_status qdp_options_read(const qdp_option_table *table, const qdp_value *given,
                            const qdp_dialect *dialect, qdp_arena *arena, void **out,
                            qdp_error *err);
/* The table as a JSON list, which the caller frees; NULL when out of memory. Each item has `name`,
 * `type`, `forms`, `help`, `path` and `identity`, and may have `value_name`, `default`, `choices`,
 * `min` and `max`. */
char *qdp_options_describe(const qdp_option_table *table);

QDP_END_API
#endif
