/* How to declare options. A table has a row for each option of a struct, and the row's type says
 * how the option is read, copied and hashed. io/options.c and job/options.c hold the tables. */
#pragma once

#include "base/arena.h"

typedef struct qdp_option qdp_option;

/* An option that is being read. */
typedef struct {
    const qdp_option *option;
    int64_t item; /* from 1 while an item of its list is read, and else 0 */
    const qdp_dialect *dialect;
    void *options, *field; /* the struct, and the option's member in it */
    qdp_arena *arena;
    qdp_error *err;
} qdp_option_input;

typedef struct {
    const char *name;
    /* What a word in YAML or after a flag may stand for, as in a rule of lua/qdp/options.lua. */
    const char *forms;
    qdp_status (*read)(qdp_option_input reading, const qdp_value *value);
    /* These two are NULL where the member's bytes are all there is to copy or to hash. */
    qdp_status (*copy)(void *options, void *field, qdp_arena *arena, qdp_error *err);
    uint64_t (*hash)(uint64_t hash, const void *options, const void *field);
} qdp_option_type;

struct qdp_option {
    const char *name;
    const qdp_option_type *type;
    size_t offset, size; /* of its member */
    size_t given;        /* the offset of a bool that says whether the member counts, or 0 */
    size_t second;       /* the offset of another member that the type sets, or 0 */
    long double min, max;
    const char *const *choices; /* ended by NULL */
    qdp_value preset;           /* the default; with none, the member is left as it is */
    bool identity;              /* it is hashed, so a job cannot be resumed with another value */
    bool text_only;             /* a source option that only text formats take */
    bool path;                  /* it names a file, which YAML finds relative to the job */
    const char *value_name;     /* what `--help` calls its value; NULL for a plain switch */
    const char *help;
};

/* The start of a row, for the option `key` in `member` of the struct `owner`. */
#define QDP_OPTION(key, kind, owner, member)                                                       \
    .name = (key), .type = &(kind), .offset = offsetof(owner, member),                             \
    .size = sizeof(__typeof__(((owner *)0)->member))

/* The largest whole number that every language holds exactly. */
#define QDP_LARGEST_COUNT 0x1p53L

struct qdp_option_table {
    const qdp_option *rows; /* ended by one with no name; they are read in this order */
    size_t size;            /* of the struct */
    qdp_status (*check)(const void *options, qdp_error *err); /* of how they combine; or NULL */
};

/* ---- Whole structs ---- */

/* Replaces all that the struct points to by copies in the arena. */
qdp_status qdp_options_keep(const qdp_option_table *table, void *options, qdp_arena *arena,
                            qdp_error *err);
/* These fold in one option, or all of them, where set and part of a job's identity. */
uint64_t qdp_option_hash(const qdp_option *option, const void *options, uint64_t hash);
uint64_t qdp_options_hash(const qdp_option_table *table, const void *options, uint64_t hash);
/* Checks a struct that a C caller has filled in: its integers, and how its options combine. */
qdp_status qdp_options_check(const qdp_option_table *table, const void *options, qdp_error *err);
bool qdp_option_is_set(const qdp_option *option, const void *options);
/* Blames an option for the failure that is in `err` already. `name` is a string literal. */
qdp_status qdp_with_option(qdp_error *err, qdp_status code, const char *name);

/* ---- Types ---- */

extern const qdp_option_type qdp_boolean_option, /* a bool */
    qdp_integer_option,                          /* an int or an int64_t, from `min` to `max` */
    qdp_text_option,                             /* a const char * */
    qdp_choice_option;                           /* an enum in the order of `choices`, or a char */

/* What a new type is made of. */

/* Each fails with "<the option> must be <expected>, not <the value>". */
qdp_status qdp_wrong_type(qdp_option_input reading, const qdp_value *value, const char *expected);
qdp_status qdp_wrong_value(qdp_option_input reading, const qdp_value *value, const char *expected);
/* Checks that a value is a whole number within the option's bounds. */
qdp_status qdp_check_integer(qdp_option_input reading, const qdp_value *value);
bool qdp_value_is_integer(const qdp_value *value); /* and at most QDP_LARGEST_COUNT in size */
bool qdp_value_is_text(const qdp_value *value);    /* or a path */
bool qdp_value_is_list(const qdp_value *value);
/* Takes a table of two items at most, given by place or by these names. It returns false for any
 * other value. An item that is left out is QDP_VALUE_NONE. */
bool qdp_value_pair(const qdp_value *value, const char *first, const char *second,
                    qdp_value out[2]);
/* A boolean, a finite number or a text as JSON; NULL for any other value. */
struct json_t *qdp_value_json(const qdp_value *value);
qdp_status qdp_copy_text_option(void *options, void *field, qdp_arena *arena, qdp_error *err);
uint64_t qdp_hash_text_option(uint64_t hash, const void *options, const void *field);
