/* The records of PKWARE's APPNOTE.TXT, section 4.3. They are read here because the minizip of
 * Debian 12 cannot open a member that lies past 4 GiB, and data sets are often that large. */
#include "io/arrays/zip.h"

#include <stdlib.h>
#include <string.h>

#include "base/grow.h"
#include "io/file_limits.h"

typedef struct __attribute__((packed)) {
    char signature[4];
    uint16_t disk, directory_disk, disk_members, members;
    uint32_t directory_bytes, directory_offset;
    uint16_t comment_bytes;
} end_record;

typedef struct __attribute__((packed)) {
    char signature[4];
    uint32_t disk;
    uint64_t end_offset;
    uint32_t disks;
} zip64_locator;

typedef struct __attribute__((packed)) {
    char signature[4];
    uint64_t record_bytes;
    uint16_t made_by, needs;
    uint32_t disk, directory_disk;
    uint64_t disk_members, members, directory_bytes, directory_offset;
} zip64_end_record;

/* What a member's own header and its entry in the directory have in common. */
typedef struct __attribute__((packed)) {
    uint16_t needs, flags, method, time, date;
    uint32_t crc, packed_bytes, bytes;
    uint16_t name_bytes, extra_bytes;
} member_fields;

typedef struct __attribute__((packed)) {
    char signature[4];
    member_fields member;
} local_header;

typedef struct __attribute__((packed)) {
    char signature[4];
    uint16_t made_by;
    member_fields member;
    uint16_t comment_bytes, disk, internal_attributes;
    uint32_t external_attributes, header_offset;
} directory_entry;

enum { STORED = 0, DEFLATED = 8, ENCRYPTED_FLAG = 1, ZIP64_EXTRA = 1 };

typedef struct {
    int64_t bytes, packed_bytes, header_offset;
    uint32_t crc;
    uint16_t flags, method;
} member;

struct qdp_zip {
    qdp_names names;
    member *members;
    qdp_bytes *bytes;
};

static qdp_status broken(qdp_error *err) {
    qdp_fail(err, QDP_EDATA, "it is not a zip archive, or it is damaged or cut short");
    return QDP_EDATA;
}

static qdp_status take(qdp_bytes *in, void *into, int64_t size, qdp_error *err) {
    const qdp_status status = qdp_bytes_read_small(in, into, size, err);
    return status == QDP_EDATA ? broken(err) : status;
}

static qdp_status take_record(qdp_bytes *in, const char *signature, void *into, int64_t size,
                              qdp_error *err) {
    QDP_TRY(take(in, into, size, err));
    return memcmp(into, signature, 4) == 0 ? QDP_OK : broken(err);
}

bool qdp_zip_starts_with(const uint8_t *start, size_t size, const char *suffix) {
    local_header header;
    if (size < sizeof header || memcmp(start, "PK\3\4", 4) != 0) return false;
    memcpy(&header, start, sizeof header);
    const size_t end = sizeof header + header.member.name_bytes, tail = strlen(suffix);
    return end <= size && tail <= end && memcmp(start + end - tail, suffix, tail) == 0;
}

/* The end record is the last thing in the file, but for a comment. */
static qdp_status find_end_record(qdp_bytes *bytes, end_record *end, int64_t *offset,
                                  qdp_error *err) {
    uint8_t tail[sizeof *end + UINT16_MAX];
    const int64_t size = qdp_least(bytes->size, sizeof tail), last = size - (int64_t)sizeof *end;
    QDP_TRY(qdp_bytes_read_at(bytes, bytes->size - size, tail, (size_t)size, err));
    for (int64_t at = last; at >= 0; at--) {
        memcpy(end, tail + at, sizeof *end);
        *offset = bytes->size - size + at;
        if (memcmp(end, "PK\5\6", 4) == 0 && end->comment_bytes <= last - at) return QDP_OK;
    }
    return broken(err);
}

/* Moves to the directory's first entry. */
static qdp_status find_directory(qdp_bytes *in, uint64_t *members, qdp_error *err) {
    end_record end;
    zip64_locator locator = {0};
    QDP_TRY(find_end_record(in, &end, &in->position, err));
    in->position -= (int64_t)sizeof locator;
    if (in->position >= 0) QDP_TRY(take(in, &locator, sizeof locator, err));
    *members = end.members;
    in->position = end.directory_offset;
    if (memcmp(locator.signature, "PK\6\7", 4) != 0) return QDP_OK;

    zip64_end_record wide;
    in->position = (int64_t)locator.end_offset;
    QDP_TRY(take_record(in, "PK\6\6", &wide, sizeof wide, err));
    *members = wide.members;
    in->position = (int64_t)wide.directory_offset;
    return QDP_OK;
}

/* A field of 32 bits that is all ones has its true value in the zip64 extra field. */
static qdp_status read_wide_fields(qdp_bytes *in, int64_t end, member *m, qdp_error *err) {
    int64_t *const fields[] = {&m->bytes, &m->packed_bytes, &m->header_offset};
    uint16_t kind_and_size[2];
    while (in->position + (int64_t)sizeof kind_and_size <= end) {
        QDP_TRY(take(in, kind_and_size, sizeof kind_and_size, err));
        const int64_t next = in->position + kind_and_size[1];
        for (int i = 0; kind_and_size[0] == ZIP64_EXTRA && i < 3; i++)
            if (*fields[i] == UINT32_MAX) QDP_TRY(take(in, fields[i], sizeof *fields[i], err));
        if (in->position > next) return broken(err);
        in->position = next;
    }
    return QDP_OK;
}

static qdp_status list_member(qdp_zip *zip, qdp_error *err) {
    qdp_bytes *in = zip->bytes;
    directory_entry entry;
    char name[QDP_MOST_KEY];
    QDP_TRY(take_record(in, "PK\1\2", &entry, sizeof entry, err));
    if (entry.member.name_bytes > sizeof name)
        return qdp_fail(err, QDP_EDATA, "a member's name is over the limit of %d bytes",
                        QDP_MOST_KEY);
    QDP_TRY(take(in, name, entry.member.name_bytes, err));
    member m = {entry.member.bytes, entry.member.packed_bytes, entry.header_offset,
                entry.member.crc,   entry.member.flags,        entry.member.method};
    const int64_t extra_end = in->position + entry.member.extra_bytes;
    QDP_TRY(read_wide_fields(in, extra_end, &m, err));
    in->position = extra_end + entry.comment_bytes;
    QDP_TRY(qdp_grow((void *)&zip->members, zip->names.count, sizeof m, err));
    zip->members[zip->names.count] = m;
    return qdp_names_add(&zip->names, name, entry.member.name_bytes, err);
}

qdp_status qdp_zip_open(qdp_bytes *bytes, qdp_zip **out, qdp_error *err) {
    qdp_zip *zip = *out = calloc(1, sizeof *zip);
    if (!zip) return qdp_no_host_memory(err);
    zip->bytes = qdp_bytes_retain(bytes);
    uint64_t count;
    QDP_TRY(find_directory(zip->bytes, &count, err));
    if (count > QDP_MOST_ARRAYS)
        return qdp_fail(err, QDP_EDATA, "it has more than the limit of %d members",
                        QDP_MOST_ARRAYS);
    for (uint64_t i = 0; i < count; i++) QDP_TRY(list_member(zip, err));
    /* The end records follow at once, unless the count is wrong and hides members. */
    char next[4];
    QDP_TRY(take(zip->bytes, next, sizeof next, err));
    return memcmp(next, "PK\1\2", 4) == 0 ? broken(err) : QDP_OK;
}

const qdp_names *qdp_zip_names(const qdp_zip *zip) { return &zip->names; }

/* The member's bytes as they lie in the archive. Its own header must repeat its name. */
static qdp_status locate(qdp_zip *zip, int64_t index, qdp_bytes **out, qdp_error *err) {
    qdp_bytes *in = zip->bytes;
    const member *m = &zip->members[index];
    const size_t name_bytes = strlen(zip->names.items[index]);
    local_header header;
    char name[QDP_MOST_KEY];
    in->position = m->header_offset;
    QDP_TRY(take_record(in, "PK\3\4", &header, sizeof header, err));
    QDP_TRY(take(in, name, (int64_t)name_bytes, err));
    if (header.member.name_bytes != name_bytes ||
        memcmp(name, zip->names.items[index], name_bytes) != 0 ||
        (m->method == STORED && m->packed_bytes != m->bytes))
        return broken(err);
    return qdp_bytes_slice(in, in->position + header.member.extra_bytes, m->packed_bytes, out, err);
}

static qdp_status open_member(qdp_zip *zip, int64_t index, qdp_bytes **out, qdp_error *err) {
    const member *m = &zip->members[index];
    if (m->method == STORED) return locate(zip, index, out, err);
    qdp_bytes *packed;
    QDP_TRY(locate(zip, index, &packed, err));
    const qdp_status status = qdp_bytes_inflate(packed, m->bytes, m->crc, out, err);
    qdp_bytes_release(packed);
    return status;
}

qdp_status qdp_zip_member(qdp_zip *zip, int64_t index, bool verify, qdp_bytes **out, uint32_t *crc,
                          qdp_error *err) {
    const member *m = &zip->members[index];
    if (m->flags & ENCRYPTED_FLAG) return qdp_fail(err, QDP_EDATA, "it is encrypted");
    if (m->method != STORED && m->method != DEFLATED)
        return qdp_fail(err, QDP_EDATA,
                        "it is compressed by zip's method %d, and only deflate is read", m->method);
    *crc = m->crc;
    /* torch.serialization.set_crc32_options(False) leaves the checksum zero. */
    if (verify && m->crc != 0) {
        qdp_bytes *whole;
        uint32_t found;
        QDP_TRY(open_member(zip, index, &whole, err));
        const qdp_status status = qdp_bytes_crc(whole, &found, err);
        qdp_bytes_release(whole);
        QDP_TRY(status);
        if (found != m->crc)
            return qdp_fail(err, QDP_EDATA, "the data is damaged: its checksum does not match");
    }
    return open_member(zip, index, out, err);
}

void qdp_zip_close(qdp_zip *zip) {
    if (!zip) return;
    qdp_bytes_release(zip->bytes);
    qdp_names_free(&zip->names);
    free(zip->members);
    free(zip);
}
