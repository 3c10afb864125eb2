/* Reads what torch.save writes: a pickle in which each tensor is a call that names a storage, an
 * offset, sizes and strides. Since torch 1.6 the pickle and the storages are members of a zip. An
 * older file is five pickles in a row, and then each storage after its number of elements. */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/grow.h"
#include "io/arrays/pickle.h"
#include "io/arrays/raw_array.h"
#include "io/arrays/zip.h"
#include "io/file_limits.h"
#include "io/formats.h"

/* The only names that a pickle may hold. A dtype or a storage class resolves to its qdp_dtype. */
enum { TENSOR = QDP_DTYPE_COUNT, TENSOR_WITH_DTYPE, PARAMETER, CONTAINER };

static int resolve(const char *name) {
    static const struct {
        const char *name;
        int number;
    } known[] = {
        {"torch._utils._rebuild_tensor", TENSOR},
        {"torch._utils._rebuild_tensor_v2", TENSOR},
        {"torch._utils._rebuild_tensor_v3", TENSOR_WITH_DTYPE},
        {"torch._utils._rebuild_parameter", PARAMETER},
        {"collections.OrderedDict", CONTAINER},
        {"__builtin__.set", CONTAINER},
        {"builtins.set", CONTAINER},
        {"torch.Size", CONTAINER},
        {"torch.storage.UntypedStorage", QDP_UINT8},
        {"torch.BoolStorage", QDP_BOOL},
        {"torch.CharStorage", QDP_INT8},
        {"torch.ShortStorage", QDP_INT16},
        {"torch.IntStorage", QDP_INT32},
        {"torch.LongStorage", QDP_INT64},
        {"torch.ByteStorage", QDP_UINT8},
        {"torch.HalfStorage", QDP_FLOAT16},
        {"torch.BFloat16Storage", QDP_BFLOAT16},
        {"torch.FloatStorage", QDP_FLOAT32},
        {"torch.DoubleStorage", QDP_FLOAT64},
        {"torch.ComplexFloatStorage", QDP_COMPLEX64},
        {"torch.ComplexDoubleStorage", QDP_COMPLEX128},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(name, known[i].name) == 0) return known[i].number;
    if (strncmp(name, "torch.", strlen("torch.")) != 0) return -1;
    for (int dtype = 0; dtype < QDP_DTYPE_COUNT; dtype++)
        if (strcmp(name + strlen("torch."), qdp_dtype_name((qdp_dtype)dtype)) == 0) return dtype;
    return -1;
}

typedef struct {
    qdp_archive base;
    qdp_bytes *bytes;
    qdp_zip *zip;  /* NULL in the old layout */
    json_t *place; /* for each storage's key: its member of the zip, or else [offset, bytes] */
    bool verify, big_endian;
    uint8_t *text;
    qdp_pickle pickle;
    const qdp_pickled **tensors; /* the call of each key */
    int64_t visits;
} torch_archive;

static qdp_status malformed(qdp_error *err) {
    qdp_fail(err, QDP_EDATA, "it is not laid out as torch.save does it");
    return QDP_EDATA;
}

static bool is_call(const qdp_pickled *value, int function) {
    return value->kind == QDP_PICKLE_CALL && value->number == function;
}

static bool is_count(const qdp_pickled *value) {
    return value->kind == QDP_PICKLE_INTEGER && value->number >= 0;
}

static bool is_dtype(const qdp_pickled *value) {
    return value->kind == QDP_PICKLE_GLOBAL && value->number < QDP_DTYPE_COUNT;
}

/* A storage's id is ("storage", its class, its key, its device, its number of elements). */
static qdp_status read_storage_id(const qdp_pickled *storage, qdp_dtype *dtype, qdp_phrase *key,
                                  qdp_error *err) {
    const qdp_pickled *type = qdp_pickle_item(storage->argument, 1);
    const qdp_pickled *name = qdp_pickle_item(storage->argument, 2);
    const bool view = qdp_pickle_item(storage->argument, 5)->count > 0; /* before torch 0.4 */
    if (storage->kind != QDP_PICKLE_PERSISTENT || !is_dtype(type) ||
        name->kind != QDP_PICKLE_STRING || view)
        return malformed(err);
    *dtype = (qdp_dtype)type->number;
    *key = qdp_printable(name->text, (size_t)name->number);
    return QDP_OK;
}

/* The arguments are (storage, offset, sizes, strides, requires_grad, hooks[, dtype][, flags]). */
static qdp_status describe(const qdp_pickled *call, qdp_raw_array *array, qdp_phrase *key,
                           int64_t *offset, qdp_error *err) {
    const qdp_pickled *arguments = call->argument;
    const qdp_pickled *sizes = qdp_pickle_item(arguments, 2),
                      *strides = qdp_pickle_item(arguments, 3);
    const qdp_pickled *flags = qdp_pickle_item(arguments, 6);
    QDP_TRY(read_storage_id(qdp_pickle_item(arguments, 0), &array->dtype, key, err));
    if (call->number == TENSOR_WITH_DTYPE) {
        if (!is_dtype(flags)) return malformed(err);
        array->dtype = (qdp_dtype)flags->number;
        flags = qdp_pickle_item(arguments, 7);
    }
    if (!is_count(qdp_pickle_item(arguments, 1)) || sizes->kind != QDP_PICKLE_LIST)
        return malformed(err);
    *offset = qdp_pickle_item(arguments, 1)->number;
    for (int64_t axis = 0; axis < sizes->count; axis++) {
        if (!is_count(sizes->items[axis]) || !is_count(qdp_pickle_item(strides, axis)))
            return malformed(err);
        QDP_TRY(qdp_shape_add(&array->shape, sizes->items[axis]->number, err));
        array->strides[axis] = strides->items[axis]->number;
    }
    array->strided = true;
    array->conjugated = qdp_pickle_field(flags, "conj")->number != 0;
    array->negated = qdp_pickle_field(flags, "neg")->number != 0;
    if (!array->negated || array->dtype >= QDP_FLOAT16) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "it is a negated view of integers: save its resolve_neg()");
}

static qdp_status open_storage(const torch_archive *self, const char *key, qdp_bytes **out,
                               qdp_error *err) {
    json_t *place = json_object_get(self->place, key);
    json_int_t offset, size;
    uint32_t crc;
    if (self->zip && place)
        return qdp_zip_member(self->zip, json_integer_value(place), self->verify, out, &crc, err);
    if (place && json_unpack(place, "[II]", &offset, &size) == 0)
        return qdp_bytes_slice(self->bytes, offset, size, out, err);
    qdp_fail(err, QDP_EDATA, "its storage '%s' is missing", key);
    return QDP_EDATA;
}

static qdp_status open_array(qdp_archive *archive, int64_t index, qdp_reader **out,
                             qdp_error *err) {
    const torch_archive *self = (torch_archive *)archive;
    qdp_raw_array array = {.big_endian = self->big_endian};
    qdp_phrase key;
    int64_t offset;
    QDP_TRY(describe(self->tensors[index], &array, &key, &offset, err));
    if (qdp_shape_elements(&array.shape) == 0) offset = 0;
    qdp_bytes *storage;
    QDP_TRY(open_storage(self, key.text, &storage, err));
    const int64_t item = (int64_t)qdp_dtype_size(array.dtype);
    qdp_status status = qdp_bytes_expect(storage, (double)offset * (double)item, err);
    if (status == QDP_OK) status = qdp_bytes_seek(storage, offset * item, err);
    if (status == QDP_OK) status = qdp_raw_array_open(storage, &array, out, err);
    qdp_bytes_release(storage);
    return status;
}

static qdp_status add_tensor(torch_archive *self, const qdp_pickled *call, const char *key,
                             qdp_error *err) {
    qdp_names *keys = &self->base.keys;
    if (keys->count == QDP_MOST_ARRAYS)
        return qdp_fail(err, QDP_EDATA, "it has more than the limit of %d tensors",
                        QDP_MOST_ARRAYS);
    QDP_TRY(qdp_grow((void *)&self->tensors, keys->count, sizeof(qdp_pickled *), err));
    self->tensors[keys->count] = call;
    return qdp_names_add(keys, key, strlen(key), err);
}

/* Lists the tensors in `value`. `key` has room for QDP_MOST_KEY bytes, and holds the path to
 * `value`: the keys of dicts and the indices of lists, joined by dots. */
static qdp_status find_tensors(torch_archive *self, const qdp_pickled *value, char *key, int depth,
                               qdp_error *err) {
    if (depth > QDP_MOST_NESTING || self->visits++ > QDP_MOST_PICKLE_VALUES)
        return qdp_fail(err, QDP_EDATA,
                        "its containers repeat, or nest deeper than the limit of %d",
                        QDP_MOST_NESTING);
    if (is_call(value, PARAMETER)) value = qdp_pickle_item(value->argument, 0);
    if (is_call(value, TENSOR) || is_call(value, TENSOR_WITH_DTYPE))
        return add_tensor(self, value, key, err);
    const int step = value->kind == QDP_PICKLE_LIST ? 1 : 2;
    const size_t used = strlen(key), room = QDP_MOST_KEY - used;
    for (int64_t i = 0; i < value->count; i += step) {
        const qdp_pickled *name = value->items[i];
        const char *dot = used ? "." : "";
        const bool numbered = step == 2 && name->kind == QDP_PICKLE_INTEGER;
        if (step == 2 && name->kind == QDP_PICKLE_STRING)
            (void)snprintf(key + used, room, "%s%.*s", dot,
                           (int)qdp_least(name->number, QDP_MOST_KEY), name->text);
        else
            (void)snprintf(key + used, room, "%s%" PRId64, dot, numbered ? name->number : i / step);
        QDP_TRY(find_tensors(self, value->items[i + step - 1], key, depth + 1, err));
    }
    return QDP_OK;
}

/* Takes the stream's start, up to the limit, as the text of the pickles. */
static qdp_status read_text(torch_archive *self, qdp_bytes *bytes, qdp_error *err) {
    const size_t size = (size_t)qdp_least(bytes->size, QDP_MOST_PICKLE);
    self->text = malloc(size + 1);
    if (!self->text) return qdp_no_host_memory(err);
    self->pickle = (qdp_pickle){.at = self->text, .end = self->text + size, .resolve = resolve};
    return qdp_bytes_read_exactly(bytes, self->text, size, err);
}

static qdp_status read_byte_order(torch_archive *self, qdp_bytes *bytes, qdp_error *err) {
    char order[8];
    size_t got;
    QDP_TRY(qdp_bytes_read(bytes, order, sizeof order, &got, err));
    self->big_endian = got == 3 && memcmp(order, "big", 3) == 0;
    return QDP_OK;
}

static qdp_status note_member(torch_archive *self, int64_t index, const char *name,
                              qdp_error *err) {
    if (strncmp(name, "data/", strlen("data/")) == 0) {
        const int set =
            json_object_set_new_nocheck(self->place, name + strlen("data/"), json_integer(index));
        return set == 0 ? QDP_OK : qdp_no_host_memory(err);
    }
    const bool pickle = strcmp(name, "data.pkl") == 0;
    if (!pickle && strcmp(name, "byteorder") != 0) return QDP_OK;
    if (pickle && self->text) return malformed(err);
    qdp_bytes *member;
    uint32_t crc;
    QDP_TRY(qdp_zip_member(self->zip, index, self->verify, &member, &crc, err));
    const qdp_status status =
        pickle ? read_text(self, member, err) : read_byte_order(self, member, err);
    qdp_bytes_release(member);
    return status;
}

static qdp_status load_zip(torch_archive *self, const qdp_pickled **root, qdp_error *err) {
    QDP_TRY(qdp_zip_open(self->bytes, &self->zip, err));
    const qdp_names *names = qdp_zip_names(self->zip);
    for (int64_t i = 0; i < names->count; i++) {
        const char *slash = strchr(names->items[i], '/'); /* all lie in one folder, of any name */
        if (slash) QDP_TRY(note_member(self, i, slash + 1, err));
    }
    return self->text ? qdp_pickle_load(&self->pickle, root, err) : malformed(err);
}

/* Walks the storages that follow the pickles, in the order of `keys`. Until it gets to a storage,
 * `place` holds the size of its elements. */
static qdp_status place_storages(torch_archive *self, const qdp_pickled *keys, qdp_error *err) {
    for (int64_t i = 0; i < self->pickle.count; i++) {
        if (self->pickle.values[i]->kind != QDP_PICKLE_PERSISTENT) continue;
        qdp_dtype dtype;
        qdp_phrase key;
        QDP_TRY(read_storage_id(self->pickle.values[i], &dtype, &key, err));
        if (json_object_set_new(self->place, key.text,
                                json_integer((json_int_t)qdp_dtype_size(dtype))) != 0)
            return qdp_no_host_memory(err);
    }
    QDP_TRY(qdp_bytes_seek(self->bytes, self->pickle.at - self->text, err));
    for (int64_t i = 0; i < keys->count; i++) {
        if (keys->items[i]->kind != QDP_PICKLE_STRING) return malformed(err);
        const qdp_phrase key = qdp_printable(keys->items[i]->text, (size_t)keys->items[i]->number);
        const json_int_t item = json_integer_value(json_object_get(self->place, key.text));
        if (item == 0) return malformed(err);
        uint64_t count;
        QDP_TRY(qdp_bytes_read_exactly(self->bytes, &count, sizeof count, err));
        QDP_TRY(qdp_bytes_expect(self->bytes, (double)count * (double)item, err));
        const json_int_t offset = self->bytes->position, size = (json_int_t)count * item;
        if (json_object_set_new(self->place, key.text, json_pack("[II]", offset, size)) != 0)
            return qdp_no_host_memory(err);
        QDP_TRY(qdp_bytes_seek(self->bytes, offset + size, err));
    }
    return QDP_OK;
}

/* The first pickle of the old layout is this number. */
static bool is_old_layout(const uint8_t *start, size_t size) {
    static const char magic[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    return size > 0 && start[0] == 0x80 &&
           memmem(start, size < 32 ? size : 32, magic, sizeof magic - 1);
}

static qdp_status load_old(torch_archive *self, const qdp_pickled **root, qdp_error *err) {
    enum { MAGIC, VERSION, SYSTEM, ROOT, KEYS, PICKLES };
    const qdp_pickled *parts[PICKLES];
    QDP_TRY(read_text(self, self->bytes, err));
    for (int i = 0; i < PICKLES; i++) QDP_TRY(qdp_pickle_load(&self->pickle, &parts[i], err));
    *root = parts[ROOT];
    return place_storages(self, parts[KEYS], err);
}

static qdp_status load(torch_archive *self, qdp_error *err) {
    const uint8_t *start;
    size_t size;
    QDP_TRY(qdp_bytes_peek(self->bytes, 32, &start, &size, err));
    const qdp_pickled *root = NULL;
    if (is_old_layout(start, size)) QDP_TRY(load_old(self, &root, err));
    else if (qdp_starts_with(start, size, "PK")) QDP_TRY(load_zip(self, &root, err));
    else
        return qdp_fail(err, QDP_EDATA,
                        "torch.save did not write it, and qdp runs no other pickle");
    char key[QDP_MOST_KEY] = "";
    return find_tensors(self, root, key, 0, err);
}

static void close_archive(qdp_archive *archive) {
    torch_archive *self = (torch_archive *)archive;
    qdp_pickle_free(&self->pickle);
    qdp_zip_close(self->zip);
    qdp_bytes_release(self->bytes);
    json_decref(self->place);
    free(self->text);
    free((void *)self->tensors);
}

static qdp_status open_archive(const qdp_open_request *request, qdp_archive **out, qdp_error *err) {
    torch_archive *self = malloc(sizeof *self);
    if (!self) return qdp_no_host_memory(err);
    *self = (torch_archive){.base = {.open = open_array, .close = close_archive},
                            .bytes = qdp_bytes_retain(request->bytes),
                            .place = json_object(),
                            .verify = request->verify};
    *out = &self->base;
    return self->place ? load(self, err) : qdp_no_host_memory(err);
}

static bool recognises(const uint8_t *start, size_t size) {
    return qdp_zip_starts_with(start, size, "/data.pkl") || is_old_layout(start, size);
}

const qdp_format qdp_format_torch = {.name = "torch",
                                     .extensions = ".pt .pth",
                                     .holds = QDP_HOLDS_ARCHIVE,
                                     .needs_seek = true,
                                     .recognises = recognises,
                                     .open_archive = open_archive};
