#include "io/shard_names.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/paths.h"
#include "io/formats.h"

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

/* Refuses the gap from shard `index` up to `end`, unless the pattern leaves all of it out. A
 * pattern that does not match the sibling's own name stands for its folder, and so leaves out
 * nothing. */
static qdp_status check_gap(const qdp_shard_name *sibling, int64_t index, int64_t end,
                            const char *pattern, qdp_error *err) {
    if (index >= end) return QDP_OK;
    for (const bool chooses = fnmatch(pattern, sibling->name, 0) == 0; chooses; index++) {
        if (index == end) return qdp_check_interrupt(err);
        char name[PATH_MAX];
        (void)snprintf(name, sizeof name, "%.*s-%05" PRId64 "-of-%05" PRId64 "%s",
                       (int)sibling->stem, sibling->name, index, sibling->count, sibling->rest);
        if (fnmatch(pattern, name, 0) == 0) break;
    }
    return qdp_fail(err, QDP_EDATA,
                    "shard %05" PRId64 "-of-%05" PRId64 " is missing beside %s; to read only some "
                    "shards, choose them with a glob such as *-0000[0-3]-of-*",
                    index, sibling->count, sibling->path);
}

/* qdp counts shards from 0, and some other programs from 1. */
static qdp_status check_set(const member *set, const member *final, const char *pattern,
                            qdp_error *err) {
    const qdp_shard_name *first = &set[0].shard, *last = &final->shard;
    if (last->count == 0) return QDP_OK;
    if (first->count == 0)
        return qdp_fail(err, QDP_EDATA, "%s is a shard, but %s is not", last->path, first->path);
    if (first->count != last->count || last->index > last->count ||
        (last->index == last->count && first->index == 0))
        return qdp_fail(err, QDP_EDATA, "%s is a foreign shard: it is from another job than %s",
                        last->path, first->path);
    int64_t expected = last->index == last->count;
    for (const member *m = set; m <= final; m++) {
        if (m > set && m->shard.index < expected)
            return qdp_fail(err, QDP_EDATA, "%s and %s are the same shard", m[-1].shard.path,
                            m->shard.path);
        QDP_TRY(check_gap(first, expected, m->shard.index, pattern, err));
        expected = m->shard.index + 1;
    }
    return check_gap(first, expected, last->count, pattern, err);
}

static qdp_status check_sets(const qdp_listing *listing, const char *pattern, bool by_folder,
                             member *members, qdp_error *err) {
    for (int64_t i = 0; i < listing->count; i++)
        members[i] = member_of(listing->files[i].path, by_folder);
    qsort(members, (size_t)listing->count, sizeof *members, compare_members);
    for (int64_t start = 0, end = 1; end <= listing->count; end++) {
        if (end < listing->count && compare_sets(&members[start], &members[end]) == 0) continue;
        QDP_TRY(check_set(&members[start], &members[end - 1], pattern, err));
        start = end;
    }
    return QDP_OK;
}

/* Each folder may hold whole sets, or one set may be spread over the folders of several nodes. */
qdp_status qdp_check_shard_names(const qdp_listing *listing, const char *path, qdp_error *err) {
    member *members = calloc((size_t)listing->count, sizeof *members);
    if (!members) return qdp_no_host_memory(err);
    qdp_status status = check_sets(listing, qdp_base_name(path), true, members, err);
    if (status == QDP_EDATA) status = check_sets(listing, qdp_base_name(path), false, members, err);
    free(members);
    return status;
}

bool qdp_has_job_shard(const qdp_listing *listing) {
    for (int64_t i = 0; i < listing->count; i++) {
        qdp_shard_name shard;
        const qdp_output_format *format = NULL;
        if (qdp_parse_shard_name(listing->files[i].path, &shard) &&
            shard.rest == strrchr(shard.name, '.') &&
            qdp_output_format_for(shard.name, NULL, &format, NULL) == QDP_OK)
            return true;
    }
    return false;
}
