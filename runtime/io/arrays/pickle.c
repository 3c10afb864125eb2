/* Interprets the opcodes of pickle protocols 2 to 5, under their names in Python's pickletools. */
#include "io/arrays/pickle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/grow.h"
#include "io/arrays/raw_array.h"
#include "io/file_limits.h"

/* clang-format off */
enum {
    MARK = '(', STOP = '.', POP = '0', POP_MARK = '1', BINBYTES = 'B', SHORT_BINBYTES = 'C',
    BINFLOAT = 'G', BININT = 'J', BININT1 = 'K', BININT2 = 'M', NONE = 'N', BINPERSID = 'Q',
    REDUCE = 'R', BINSTRING = 'T', SHORT_BINSTRING = 'U', BINUNICODE = 'X', APPEND = 'a',
    BUILD = 'b', GLOBAL = 'c', APPENDS = 'e', BINGET = 'h', LONG_BINGET = 'j',
    BINPUT = 'q', LONG_BINPUT = 'r', SETITEM = 's', TUPLE = 't', SETITEMS = 'u', EMPTY_TUPLE = ')',
    EMPTY_LIST = ']', EMPTY_DICT = '}', PROTO = 0x80, TUPLE1 = 0x85, TUPLE2 = 0x86, TUPLE3 = 0x87,
    NEWTRUE = 0x88, NEWFALSE = 0x89, LONG1 = 0x8a, SHORT_BINUNICODE = 0x8c, EMPTY_SET = 0x8f,
    ADDITEMS = 0x90, FROZENSET = 0x91, STACK_GLOBAL = 0x93, MEMOIZE = 0x94, FRAME = 0x95,
};
/* clang-format on */

typedef struct {
    qdp_pickle *pickle;
    qdp_pickled **stack; /* a mark is NULL */
    int64_t depth, deepest, pushes;
    qdp_pickled **memo;
    int64_t memo_count;
    qdp_error *err;
} machine;

static const qdp_pickled nothing = {QDP_PICKLE_OTHER};

static qdp_status damaged(machine *m) {
    qdp_fail(m->err, QDP_EDATA, "its pickle is damaged, cut short, or over the limit of %s",
             qdp_format_size(QDP_MOST_PICKLE).text);
    return QDP_EDATA;
}

static qdp_status take(machine *m, uint64_t size, const uint8_t **out) {
    if (size > (uint64_t)(m->pickle->end - m->pickle->at)) return damaged(m);
    *out = m->pickle->at;
    m->pickle->at += size;
    return QDP_OK;
}

static qdp_status take_number(machine *m, int size, uint64_t *out) {
    const uint8_t *bytes;
    QDP_TRY(take(m, (uint64_t)size, &bytes));
    *out = qdp_little_endian(bytes, size);
    return QDP_OK;
}

/* Every item of every container was pushed once, so this one limit bounds the memory. */
static qdp_status push(machine *m, qdp_pickled *value) {
    if (m->pushes++ == QDP_MOST_PICKLE_VALUES)
        return qdp_fail(m->err, QDP_EDATA, "its pickle has more than the limit of %d values",
                        QDP_MOST_PICKLE_VALUES);
    if (m->depth == m->deepest) {
        QDP_TRY(qdp_grow((void *)&m->stack, m->depth, sizeof(qdp_pickled *), m->err));
        m->deepest++;
    }
    m->stack[m->depth++] = value;
    return QDP_OK;
}

static qdp_status pop(machine *m, qdp_pickled **out) {
    if (m->depth == 0 || !m->stack[m->depth - 1]) return damaged(m);
    *out = m->stack[--m->depth];
    return QDP_OK;
}

static qdp_status make(machine *m, qdp_pickled model, qdp_pickled **out) {
    qdp_pickle *pickle = m->pickle;
    QDP_TRY(qdp_grow((void *)&pickle->values, pickle->count, sizeof(qdp_pickled *), m->err));
    *out = malloc(sizeof model);
    if (!*out) return qdp_no_host_memory(m->err);
    **out = model;
    pickle->values[pickle->count++] = *out;
    return QDP_OK;
}

static qdp_status push_new(machine *m, qdp_pickled model) {
    qdp_pickled *value;
    QDP_TRY(make(m, model, &value));
    return push(m, value);
}

static qdp_status push_integer(machine *m, int size, bool is_signed) {
    uint64_t bits;
    QDP_TRY(take_number(m, size, &bits));
    if (is_signed && size > 0 && size < 8 && bits >> (8 * size - 1)) bits |= UINT64_MAX << 8 * size;
    return push_new(m, (qdp_pickled){QDP_PICKLE_INTEGER, .number = (int64_t)bits});
}

static qdp_status push_sized(machine *m, qdp_pickle_kind kind, uint64_t size) {
    const uint8_t *text;
    QDP_TRY(take(m, size, &text));
    return push_new(m, (qdp_pickled){kind, .number = (int64_t)size, .text = (const char *)text});
}

static qdp_status push_counted(machine *m, qdp_pickle_kind kind, int length_bytes) {
    uint64_t size;
    QDP_TRY(take_number(m, length_bytes, &size));
    return push_sized(m, kind, size);
}

static qdp_status push_long(machine *m) {
    uint64_t size;
    QDP_TRY(take_number(m, 1, &size));
    return size <= 8 ? push_integer(m, (int)size, true) : push_sized(m, QDP_PICKLE_OTHER, size);
}

static qdp_status push_line(machine *m) {
    const qdp_pickle *pickle = m->pickle;
    const uint8_t *end = memchr(pickle->at, '\n', (size_t)(pickle->end - pickle->at));
    if (!end) return damaged(m);
    QDP_TRY(push_sized(m, QDP_PICKLE_STRING, (uint64_t)(end - pickle->at)));
    return take(m, 1, &end);
}

/* Takes a module and a name from the stack. */
static qdp_status push_global(machine *m) {
    qdp_pickled *module, *member;
    QDP_TRY(pop(m, &member));
    QDP_TRY(pop(m, &module));
    if (module->kind != QDP_PICKLE_STRING || member->kind != QDP_PICKLE_STRING) return damaged(m);
    char name[2 * sizeof(qdp_phrase)];
    (void)snprintf(name, sizeof name, "%s.%s",
                   qdp_printable(module->text, (size_t)module->number).text,
                   qdp_printable(member->text, (size_t)member->number).text);
    const int number = m->pickle->resolve(name);
    if (number >= 0) return push_new(m, (qdp_pickled){QDP_PICKLE_GLOBAL, .number = number});
    return qdp_fail(m->err, QDP_EDATA,
                    "its pickle names %s, and qdp runs nothing in a file: save only dense tensors, "
                    "alone or in dicts, lists and tuples",
                    name);
}

static qdp_status push_call(machine *m) {
    qdp_pickled *function, *arguments;
    QDP_TRY(pop(m, &arguments));
    QDP_TRY(pop(m, &function));
    if (function->kind != QDP_PICKLE_GLOBAL) return damaged(m);
    return push_new(m, (qdp_pickled){QDP_PICKLE_CALL, function->number, .argument = arguments});
}

enum { UP_TO_MARK = -1 };

/* Pops the top `count` values, or those above the last mark and the mark too. They stay readable
 * at *values until the next push. */
static qdp_status pop_values(machine *m, int64_t *count, qdp_pickled ***values) {
    int64_t above = 0;
    while (above != *count && above < m->depth && m->stack[m->depth - 1 - above]) above++;
    const bool marked = *count == UP_TO_MARK;
    if (marked ? above == m->depth : above != *count) return damaged(m);
    *count = above;
    *values = m->stack + m->depth - above;
    m->depth -= above + marked;
    return QDP_OK;
}

static qdp_status add_items(machine *m, qdp_pickled *container, qdp_pickled **values,
                            int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        QDP_TRY(
            qdp_grow((void *)&container->items, container->count, sizeof(qdp_pickled *), m->err));
        container->items[container->count++] = values[i];
    }
    return QDP_OK;
}

static qdp_status push_tuple(machine *m, int64_t count) {
    qdp_pickled **values, *tuple;
    QDP_TRY(pop_values(m, &count, &values));
    QDP_TRY(make(m, (qdp_pickled){.kind = QDP_PICKLE_LIST}, &tuple));
    QDP_TRY(add_items(m, tuple, values, count));
    return push(m, tuple);
}

/* Moves values from the stack into the container beneath them. */
static qdp_status extend(machine *m, qdp_pickle_kind kind, int64_t count) {
    qdp_pickled **values, *container;
    QDP_TRY(pop_values(m, &count, &values));
    QDP_TRY(pop(m, &container));
    m->depth++;
    const bool as_dict = kind == QDP_PICKLE_DICT;
    const bool fits = container->kind == kind || (as_dict && container->kind == QDP_PICKLE_CALL);
    return fits && !(as_dict && count % 2) ? add_items(m, container, values, count) : damaged(m);
}

static qdp_status remember(machine *m, uint64_t index) {
    qdp_pickled *top;
    QDP_TRY(pop(m, &top));
    m->depth++;
    if (index > QDP_MOST_PICKLE_VALUES) return damaged(m);
    while ((uint64_t)m->memo_count <= index) {
        QDP_TRY(qdp_grow((void *)&m->memo, m->memo_count, sizeof(qdp_pickled *), m->err));
        m->memo[m->memo_count++] = NULL;
    }
    m->memo[index] = top;
    return QDP_OK;
}

static qdp_status put(machine *m, int index_bytes) {
    uint64_t index;
    QDP_TRY(take_number(m, index_bytes, &index));
    return remember(m, index);
}

static qdp_status get(machine *m, int index_bytes) {
    uint64_t index;
    QDP_TRY(take_number(m, index_bytes, &index));
    return index < (uint64_t)m->memo_count && m->memo[index] ? push(m, m->memo[index]) : damaged(m);
}

static qdp_status step(machine *m, int opcode) {
    const uint8_t *unused;
    qdp_pickled *value, **values;
    int64_t count = UP_TO_MARK;
    switch (opcode) {
    case PROTO: return take(m, 1, &unused);
    case FRAME: return take(m, 8, &unused);
    case MARK: return push(m, NULL);
    case POP:
    case BUILD: return pop(m, &value); /* an object's attributes, such as a state dict's versions */
    case POP_MARK: return pop_values(m, &count, &values);
    case NONE: return push_sized(m, QDP_PICKLE_OTHER, 0);
    case BINFLOAT: return push_sized(m, QDP_PICKLE_OTHER, 8);
    case NEWTRUE:
    case NEWFALSE:
        return push_new(m, (qdp_pickled){QDP_PICKLE_INTEGER, .number = opcode == NEWTRUE});
    case BININT: return push_integer(m, 4, true);
    case BININT1: return push_integer(m, 1, false);
    case BININT2: return push_integer(m, 2, false);
    case LONG1: return push_long(m);
    case BINSTRING:
    case BINUNICODE: return push_counted(m, QDP_PICKLE_STRING, 4);
    case SHORT_BINSTRING:
    case SHORT_BINUNICODE: return push_counted(m, QDP_PICKLE_STRING, 1);
    case BINBYTES: return push_counted(m, QDP_PICKLE_OTHER, 4);
    case SHORT_BINBYTES: return push_counted(m, QDP_PICKLE_OTHER, 1);
    case EMPTY_TUPLE:
    case EMPTY_LIST:
    case EMPTY_SET: return push_new(m, (qdp_pickled){.kind = QDP_PICKLE_LIST});
    case EMPTY_DICT: return push_new(m, (qdp_pickled){.kind = QDP_PICKLE_DICT});
    case TUPLE:
    case FROZENSET: return push_tuple(m, UP_TO_MARK);
    case TUPLE1:
    case TUPLE2:
    case TUPLE3: return push_tuple(m, opcode - TUPLE1 + 1);
    case APPEND: return extend(m, QDP_PICKLE_LIST, 1);
    case APPENDS:
    case ADDITEMS: return extend(m, QDP_PICKLE_LIST, UP_TO_MARK);
    case SETITEM: return extend(m, QDP_PICKLE_DICT, 2);
    case SETITEMS: return extend(m, QDP_PICKLE_DICT, UP_TO_MARK);
    case BINPUT: return put(m, 1);
    case LONG_BINPUT: return put(m, 4);
    case MEMOIZE: return remember(m, (uint64_t)m->memo_count);
    case BINGET: return get(m, 1);
    case LONG_BINGET: return get(m, 4);
    case GLOBAL:
        QDP_TRY(push_line(m));
        QDP_TRY(push_line(m));
        return push_global(m);
    case STACK_GLOBAL: return push_global(m);
    case REDUCE: return push_call(m);
    case BINPERSID:
        QDP_TRY(pop(m, &value));
        return push_new(m, (qdp_pickled){QDP_PICKLE_PERSISTENT, .argument = value});
    default:
        return qdp_fail(m->err, QDP_EDATA,
                        "its pickle has the opcode 0x%02x, which tensors and plain containers do "
                        "not need, and qdp runs nothing in a file",
                        (unsigned)opcode);
    }
}

static qdp_status run(machine *m, qdp_pickled **out) {
    for (;;) {
        const uint8_t *opcode;
        QDP_TRY(take(m, 1, &opcode));
        if (*opcode == STOP) return pop(m, out);
        QDP_TRY(step(m, *opcode));
    }
}

qdp_status qdp_pickle_load(qdp_pickle *pickle, const qdp_pickled **out, qdp_error *err) {
    machine m = {.pickle = pickle, .pushes = pickle->count, .err = err};
    qdp_pickled *result = NULL;
    const qdp_status status = run(&m, &result);
    free((void *)m.stack);
    free((void *)m.memo);
    if (status == QDP_OK) *out = result;
    return status;
}

void qdp_pickle_free(qdp_pickle *pickle) {
    for (int64_t i = 0; i < pickle->count; i++) {
        free((void *)pickle->values[i]->items);
        free(pickle->values[i]);
    }
    free((void *)pickle->values);
}

const qdp_pickled *qdp_pickle_item(const qdp_pickled *container, int64_t index) {
    return container && index < container->count ? container->items[index] : &nothing;
}

const qdp_pickled *qdp_pickle_field(const qdp_pickled *dict, const char *key) {
    for (int64_t i = 0; i + 1 < dict->count; i += 2) {
        const qdp_pickled *name = dict->items[i];
        if (name->kind == QDP_PICKLE_STRING && (size_t)name->number == strlen(key) &&
            memcmp(name->text, key, strlen(key)) == 0)
            return dict->items[i + 1];
    }
    return &nothing;
}
