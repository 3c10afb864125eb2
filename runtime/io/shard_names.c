#include "io/shard_names.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/paths.h"

enum { DIGITS = 5 };

static bool is_number(const char *text) { return strspn(text, "0123456789") == DIGITS; }

bool qdp_parse_shard_name(const char *path, qdp_shard_name *out) {
    *out = (qdp_shard_name){.path = path, .name = qdp_base_name(path)};
    for (const char *of = strstr(out->name, "-of-"); of; of = strstr(of + 1, "-of-")) {
        if (of - out->name <= DIGITS) continue;
        const char *index = of - DIGITS, *count = of + strlen("-of-");
        if (index[-1] != '-' || !is_number(index) || !is_number(count)) continue;
        out->stem = (size_t)(index - 1 - out->name);
        out->rest = count + DIGITS;
        out->index = strtoll(index, NULL, 10);
        out->count = strtoll(count, NULL, 10);
    }
    return out->count > 0;
}

bool qdp_is_shard_of(const qdp_shard_name *shard, const char *whole) {
    return strncmp(whole, shard->name, shard->stem) == 0 &&
           strcmp(whole + shard->stem, shard->rest) == 0;
}

/* A file, and the text that it shares with the other files of its set. A file that is no shard has
 * a count of 0, and belongs to the set that its own shards would make. */
typedef struct {
    qdp_shard_name shard;
    const char *set;
    size_t set_length;
} member;

static member member_of(const char *path, bool by_folder) {
    member m;
    if (!qdp_parse_shard_name(path, &m.shard)) {
        const char *extension = strrchr(m.shard.name, '.');
        m.shard.stem = extension ? (size_t)(extension - m.shard.name) : strlen(m.shard.name);
    }
    m.set = by_folder ? path : m.shard.name;
    m.set_length = (size_t)(m.shard.name - m.set) + m.shard.stem;
    return m;
}

static int compare_sets(const member *a, const member *b) {
    if (a->set_length != b->set_length) return a->set_length < b->set_length ? -1 : 1;
    return memcmp(a->set, b->set, a->set_length);
}

static int compare_members(const void *left, const void *right) {
    const member *a = left, *b = right;
    const int order = compare_sets(a, b);
    if (order) return order;
    return (int)(a->shard.count != b->shard.count ? a->shard.count - b->shard.count
                                                  : a->shard.index - b->shard.index);
}

/* qdp counts shards from 0, and some other programs from 1. */
static qdp_status check_set(const member *set, const member *final, qdp_error *err) {
    const qdp_shard_name *first = &set[0].shard, *last = &final->shard;
    if (last->count == 0) return QDP_OK;
    if (first->count == 0)
        return qdp_fail(err, QDP_EDATA, "%s is a shard, but %s is not", last->path, first->path);
    if (first->count != last->count || last->index > last->count ||
        (last->index == last->count && first->index == 0))
        return qdp_fail(err, QDP_EDATA, "%s is a foreign shard: it is from another job than %s",
                        last->path, first->path);
    const int64_t base = last->index == last->count;
    int64_t expected = base;
    const qdp_shard_name *previous = first;
    for (const member *m = set; m <= final && m->shard.index <= expected; m++, expected++) {
        if (m->shard.index < expected)
            return qdp_fail(err, QDP_EDATA, "%s and %s are the same shard", previous->path,
                            m->shard.path);
        previous = &m->shard;
    }
    if (expected == base + last->count) return QDP_OK;
    return qdp_fail(err, QDP_EDATA,
                    "shard %05" PRId64 "-of-%05" PRId64 " is missing beside %s; to read only some "
                    "shards, give them names without \"-of-\"",
                    expected, last->count, first->path);
}

static qdp_status check_sets(const qdp_listing *listing, bool by_folder, member *members,
                             qdp_error *err) {
    for (int64_t i = 0; i < listing->count; i++)
        members[i] = member_of(listing->files[i].path, by_folder);
    qsort(members, (size_t)listing->count, sizeof *members, compare_members);
    for (int64_t start = 0, end = 1; end <= listing->count; end++) {
        if (end < listing->count && compare_sets(&members[start], &members[end]) == 0) continue;
        QDP_TRY(check_set(&members[start], &members[end - 1], err));
        start = end;
    }
    return QDP_OK;
}

/* Each folder may hold whole sets, or one set may be spread over the folders of several nodes. */
qdp_status qdp_check_shard_names(const qdp_listing *listing, qdp_error *err) {
    member *members = calloc((size_t)listing->count, sizeof *members);
    if (!members) return qdp_no_host_memory(err);
    const qdp_status status = check_sets(listing, true, members, NULL) == QDP_OK
                                  ? QDP_OK
                                  : check_sets(listing, false, members, err);
    free(members);
    return status;
}
