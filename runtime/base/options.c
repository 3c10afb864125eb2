/* Walks an option table, to read, check, copy, hash or describe a struct. */
#include "base/options.h"

#include <jansson.h>

#include "base/hash.h"

qdp_status qdp_with_option(qdp_error *err, qdp_status code, const char *name) {
    if (err && code != QDP_OK) err->option = name;
    return code;
}

static const qdp_value *value_for(const qdp_option *option, const qdp_value *given) {
    for (int64_t i = 0; i < given->count; i++) {
        const qdp_value *item = &given->items[i];
        if (item->kind != QDP_VALUE_NONE && item->name && strcmp(item->name, option->name) == 0)
            return item;
    }
    return &option->preset;
}

qdp_status qdp_options_read(const qdp_option_table *table, const qdp_value *given,
                            const qdp_dialect *dialect, qdp_arena *arena, void **out,
                            qdp_error *err) {
    char *base = qdp_arena_allocate(arena, table->size);
    if (!base) return qdp_no_host_memory(err);
    for (const qdp_option *option = table->rows; option->name; option++) {
        const qdp_value *value = value_for(option, given);
        if (value->kind == QDP_VALUE_NONE) continue;
        if (option->given) *(bool *)(base + option->given) = true;
        const qdp_option_input reading = {option, 0,  dialect, base, base + option->offset,
                                          arena,  err};
        QDP_TRY(qdp_with_option(err, option->type->read(reading, value), option->name));
    }
    if (table->check) QDP_TRY(table->check(base, err));
    *out = base;
    return QDP_OK;
}

bool qdp_option_is_set(const qdp_option *option, const void *options) {
    const char *base = options;
    if (option->given) return *(const bool *)(base + option->given);
    for (size_t i = 0; i < option->size; i++)
        if (base[option->offset + i]) return true;
    return false;
}

qdp_status qdp_options_check(const qdp_option_table *table, const void *options, qdp_error *err) {
    static const qdp_dialect c = {0, '"', {"false", "true"}, true};
    for (const qdp_option *option = table->rows; option->name; option++) {
        if (option->type != &qdp_integer_option || !qdp_option_is_set(option, options)) continue;
        const void *field = (const char *)options + option->offset;
        const qdp_value value = {QDP_VALUE_NUMBER, .number = option->size == sizeof(int)
                                                                 ? *(const int *)field
                                                                 : *(const int64_t *)field};
        QDP_TRY(qdp_check_integer((qdp_option_input){option, .dialect = &c, .err = err}, &value));
    }
    return table->check ? table->check(options, err) : QDP_OK;
}

qdp_status qdp_options_keep(const qdp_option_table *table, void *options, qdp_arena *arena,
                            qdp_error *err) {
    for (const qdp_option *option = table->rows; option->name; option++)
        if (option->type->copy)
            QDP_TRY(option->type->copy(options, (char *)options + option->offset, arena, err));
    return QDP_OK;
}

uint64_t qdp_option_hash(const qdp_option *option, const void *options, uint64_t hash) {
    if (!option->identity || !qdp_option_is_set(option, options)) return hash;
    const void *field = (const char *)options + option->offset;
    hash = qdp_hash_text(hash, option->name);
    return option->type->hash ? option->type->hash(hash, options, field)
                              : qdp_hash_bytes(hash, field, option->size);
}

uint64_t qdp_options_hash(const qdp_option_table *table, const void *options, uint64_t hash) {
    for (const qdp_option *option = table->rows; option->name; option++)
        hash = qdp_option_hash(option, options, hash);
    return hash;
}

static json_t *describe_option(const qdp_option *option) {
    json_t *choices = option->choices ? json_array() : NULL;
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        json_array_append_new(choices, json_string(*choice));
    const bool bounded = option->max > option->min;
    return json_pack("{ss ss ss ss sb sb ss* so* so* so* so*}", "name", option->name, "type",
                     option->type->name, "forms", option->type->forms, "help", option->help, "path",
                     option->path, "identity", option->identity, "value_name", option->value_name,
                     "default", qdp_value_json(&option->preset), "choices", choices, "min",
                     bounded ? json_real((double)option->min) : NULL, "max",
                     bounded ? json_real((double)option->max) : NULL);
}

char *qdp_options_describe(const qdp_option_table *table) {
    json_t *list = json_array();
    bool whole = true;
    for (const qdp_option *option = table->rows; option->name && whole; option++)
        whole = json_array_append_new(list, describe_option(option)) == 0;
    char *text = whole ? json_dumps(list, JSON_COMPACT) : NULL;
    json_decref(list);
    return text;
}
