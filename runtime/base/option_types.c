/* The values that users give to options, and the types of option that any table may use. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "base/errors.h"
#include "base/hash.h"
#include "base/options.h"

/* ---- Values ---- */

bool qdp_value_set_text(qdp_value *value, qdp_value_kind kind, const char *text, size_t size,
                        qdp_arena *arena) {
    const bool cut_short = memchr(text, 0, size) != NULL;
    value->kind = cut_short ? QDP_VALUE_OTHER : kind;
    value->text = cut_short ? "string that holds a zero byte" : text;
    return qdp_arena_keep(arena, &value->text, NULL) == QDP_OK;
}

static bool is_whole(const qdp_value *value) {
    return value->kind == QDP_VALUE_NUMBER && isfinite(value->number) &&
           value->number == floorl(value->number);
}

bool qdp_value_is_integer(const qdp_value *value) {
    return is_whole(value) && fabsl(value->number) <= QDP_LARGEST_COUNT;
}

bool qdp_value_is_text(const qdp_value *value) {
    return value->kind == QDP_VALUE_TEXT || value->kind == QDP_VALUE_PATH;
}

bool qdp_value_is_list(const qdp_value *value) {
    for (int64_t i = 0; i < value->count; i++)
        if (value->items[i].name) return false;
    return value->kind == QDP_VALUE_TABLE;
}

bool qdp_value_pair(const qdp_value *value, const char *first, const char *second,
                    qdp_value out[2]) {
    out[0] = out[1] = (qdp_value){0};
    for (int64_t i = 0; i < value->count; i++) {
        const char *name = value->items[i].name;
        const int64_t place = !name ? i : !strcmp(name, first) ? 0 : !strcmp(name, second) ? 1 : 2;
        if (place > 1 || out[place].kind != QDP_VALUE_NONE) return false;
        out[place] = value->items[i];
    }
    return value->kind == QDP_VALUE_TABLE;
}

json_t *qdp_value_json(const qdp_value *value) {
    if (value->kind == QDP_VALUE_BOOLEAN) return json_boolean(value->number != 0);
    if (qdp_value_is_integer(value)) return json_integer((json_int_t)value->number);
    if (value->kind == QDP_VALUE_NUMBER) return json_real((double)value->number);
    return qdp_value_is_text(value) ? json_string(value->text) : NULL;
}

/* ---- Refusing a value ---- */

typedef struct {
    char text[160];
} phrase;

static phrase describe(const qdp_value *value, const qdp_dialect *dialect) {
    phrase p = {"nothing"};
    if (value->kind == QDP_VALUE_BOOLEAN)
        snprintf(p.text, sizeof p.text, "%s", dialect->booleans[value->number != 0]);
    if (value->kind == QDP_VALUE_NUMBER)
        snprintf(p.text, sizeof p.text, is_whole(value) ? "%.20Lg" : "%.14Lg",
                 isnan(value->number) ? NAN : value->number);
    if (qdp_value_is_text(value))
        snprintf(p.text, sizeof p.text, "%c%.100s%c", dialect->quote, value->text, dialect->quote);
    if (value->kind == QDP_VALUE_TABLE)
        snprintf(p.text, sizeof p.text, qdp_value_is_list(value) ? "a list" : "a mapping");
    if (value->kind == QDP_VALUE_SCALER) snprintf(p.text, sizeof p.text, "a Scaler");
    if (value->kind == QDP_VALUE_OTHER)
        snprintf(p.text, sizeof p.text, "%s %s", strchr("AEIOaeio", value->text[0]) ? "an" : "a",
                 value->text);
    return p;
}

qdp_status qdp_wrong_value(qdp_option_input r, const qdp_value *value, const char *expected) {
    char part[40] = "option";
    if (r.item) snprintf(part, sizeof part, "item %" PRId64 " of", r.item);
    return qdp_fail(r.err, QDP_EINVAL, "%s %c%s%c must be %s, not %s", part, r.dialect->quote,
                    r.option->name, r.dialect->quote, expected, describe(value, r.dialect).text);
}

qdp_status qdp_wrong_type(qdp_option_input r, const qdp_value *value, const char *expected) {
    return qdp_with_cause(r.err, qdp_wrong_value(r, value, expected), QDP_CAUSE_WRONG_TYPE);
}

/* ---- Types ---- */

static qdp_status read_boolean(qdp_option_input r, const qdp_value *value) {
    phrase either;
    snprintf(either.text, sizeof either.text, "%s or %s", r.dialect->booleans[1],
             r.dialect->booleans[0]);
    if (value->kind != QDP_VALUE_BOOLEAN) return qdp_wrong_type(r, value, either.text);
    *(bool *)r.field = value->number != 0;
    return QDP_OK;
}
const qdp_option_type qdp_boolean_option = {"boolean", "boolean", .read = read_boolean};

qdp_status qdp_check_integer(qdp_option_input r, const qdp_value *value) {
    const long double min = r.option->min, max = r.option->max;
    if (!is_whole(value)) return qdp_wrong_type(r, value, "a whole number");
    if (value->number >= min && value->number <= max) return QDP_OK;
    phrase range;
    if (value->number < min && max >= QDP_LARGEST_COUNT)
        snprintf(range.text, sizeof range.text, "at least %.0Lf", min);
    else snprintf(range.text, sizeof range.text, "from %.0Lf to %.0Lf", min, max);
    return qdp_wrong_value(r, value, range.text);
}

static qdp_status read_integer(qdp_option_input r, const qdp_value *value) {
    QDP_TRY(qdp_check_integer(r, value));
    if (r.option->size == sizeof(int)) *(int *)r.field = (int)value->number;
    else *(int64_t *)r.field = (int64_t)value->number;
    return QDP_OK;
}
const qdp_option_type qdp_integer_option = {"integer", "integer", .read = read_integer};

static qdp_status read_text(qdp_option_input r, const qdp_value *value) {
    if (!qdp_value_is_text(value)) return qdp_wrong_type(r, value, "a string");
    if (r.option->path && !*value->text) return qdp_wrong_value(r, value, "the name of a file");
    *(const char **)r.field = value->text;
    return QDP_OK;
}

qdp_status qdp_copy_text_option(void *options, void *field, qdp_arena *arena, qdp_error *err) {
    (void)options;
    return qdp_arena_keep(arena, (const char **)field, err);
}

uint64_t qdp_hash_text_option(uint64_t hash, const void *options, const void *field) {
    (void)options;
    return qdp_hash_text(hash, *(const char *const *)field);
}
const qdp_option_type qdp_text_option = {"text", "string", read_text, qdp_copy_text_option,
                                         qdp_hash_text_option};

static qdp_status read_choice(qdp_option_input r, const qdp_value *value) {
    const char *const *choices = r.option->choices;
    phrase all = {""};
    for (int i = 0; choices[i]; i++) {
        if (qdp_value_is_text(value) && strcmp(value->text, choices[i]) == 0) {
            if (r.option->size == sizeof(char)) *(char *)r.field = choices[i][0];
            else *(int *)r.field = i;
            return QDP_OK;
        }
        const size_t used = strlen(all.text);
        snprintf(all.text + used, sizeof all.text - used, "%s%c%s%c", i ? " or " : "",
                 r.dialect->quote, choices[i], r.dialect->quote);
    }
    return qdp_wrong_value(r, value, all.text);
}
const qdp_option_type qdp_choice_option = {"choice", "string", .read = read_choice};
