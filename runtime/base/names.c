#include "base/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/utf8.h"

qdp_status qdp_grow(void *array, int64_t count, size_t item_bytes, qdp_error *err) {
    if (count & (count - 1)) return QDP_OK; /* the capacity is the next power of two */
    void *items;
    memcpy((void *)&items, array, sizeof items);
    void *grown = realloc(items, (size_t)qdp_most(1, 2 * count) * item_bytes);
    if (!grown) return qdp_no_host_memory(err);
    memcpy(array, (void *)&grown, sizeof grown);
    return QDP_OK;
}

qdp_status qdp_names_add(qdp_names *names, const char *text, size_t size, qdp_error *err) {
    QDP_TRY(qdp_grow((void *)&names->items, names->count, sizeof *names->items, err));
    char *copy = strndup(text, size);
    if (!copy) return qdp_no_host_memory(err);
    names->items[names->count++] = copy;
    return QDP_OK;
}

int64_t qdp_names_find(const qdp_names *names, const char *text) {
    for (int64_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], text) == 0) return i;
    return -1;
}

void qdp_names_free(qdp_names *names) {
    for (int64_t i = 0; i < names->count; i++) free(names->items[i]);
    free((void *)names->items);
    *names = (qdp_names){0};
}

qdp_phrase qdp_names_phrase(const qdp_names *names) {
    enum { ROOM_FOR_THE_REST = 32 };
    qdp_phrase out = {""};
    size_t used = 0;
    for (int64_t i = 0; i < names->count; i++) {
        const qdp_phrase name = qdp_printable(names->items[i], strlen(names->items[i]));
        const size_t room = sizeof out.text - used;
        if (strlen(name.text) + ROOM_FOR_THE_REST + sizeof " and " > room) {
            (void)snprintf(out.text + used, room, " and %" PRId64 " more", names->count - i);
            break;
        }
        const char *joint = i == names->count - 1 ? " and " : ", ";
        used += (size_t)snprintf(out.text + used, room, "%s%s", i ? joint : "", name.text);
    }
    return out;
}

qdp_phrase qdp_printable(const char *text, size_t size) {
    enum { SHOWN = 120 };
    qdp_phrase out = {""};
    for (size_t i = 0; i < size && i < SHOWN; i++) {
        out.text[i] = text[i];
        if ((unsigned char)text[i] < ' ' || text[i] == 0x7f) out.text[i] = '?';
    }
    if (size > SHOWN) memcpy(out.text + SHOWN, "...", sizeof "...");
    qdp_repair_utf8(out.text);
    return out;
}

void qdp_repair_utf8(char *text) {
    uint32_t code;
    for (const char *at = text, *end = text + strlen(text); at < end;)
        if (!qdp_utf8_decode(&at, end, &code)) text[at++ - text] = '?';
}

bool qdp_has_suffix(const char *text, const char *suffix) {
    const size_t size = strlen(text), tail = strlen(suffix);
    return size >= tail && strcasecmp(text + size - tail, suffix) == 0;
}

const char *qdp_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
