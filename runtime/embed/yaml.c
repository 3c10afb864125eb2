/* Hands libyaml's events to Lua one at a time. lua/qdp/yaml/init.lua builds the document. */
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "embed/binding.h"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; /* the latest, which stays here so that a raise leaks nothing */
    unsigned char text[];
} reader;

static void release_reader(void *handle) {
    reader *r = handle;
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
    free(r);
}

static const bind_type reader_type = {"YamlReader", "closed", release_reader};

BIND_FUNCTION(yaml_reader) {
    lua_settop(L, 1);
    if (lua_type(L, 1) != LUA_TSTRING) bind_wrong_value(L, 1, "the text", "a string");
    size_t size = 0;
    const char *text = lua_tolstring(L, 1, &size);
    reader **slot = bind_new(L, &reader_type);
    reader *r = *slot = calloc(1, sizeof *r + size);
    if (!r || !yaml_parser_initialize(&r->parser)) bind_error(L, "no host memory to read YAML");
    memcpy(r->text, text, size);
    yaml_parser_set_input_string(&r->parser, r->text, size);
    return 1;
}

/* libyaml gives a byte offset for a bad character, and a line for any other fault. */
static void describe_fault(lua_State *L, const yaml_parser_t *parser) {
    bind_set_string(L, "kind", "fault");
    bind_set_string(L, "problem", parser->problem ? parser->problem : "out of memory");
    if (parser->error == YAML_READER_ERROR) {
        bind_set_number(L, "offset", (double)parser->problem_offset);
        return;
    }
    bind_set_number(L, "line", (double)parser->problem_mark.line + 1);
    bind_set_string(L, "context", parser->context);
    bind_set_number(L, "context_line", (double)parser->context_mark.line + 1);
}

static void describe_node(lua_State *L, const char *kind, const void *anchor, const void *tag) {
    bind_set_string(L, "kind", kind);
    bind_set_string(L, "anchor", anchor);
    bind_set_string(L, "tag", tag);
}

static void describe_event(lua_State *L, const yaml_event_t *e) {
    bind_set_number(L, "line", (double)e->start_mark.line + 1);
    switch (e->type) {
    case YAML_SCALAR_EVENT:
        describe_node(L, "scalar", e->data.scalar.anchor, e->data.scalar.tag);
        lua_pushlstring(L, (const char *)e->data.scalar.value, e->data.scalar.length);
        lua_setfield(L, -2, "text");
        lua_pushboolean(L, e->data.scalar.style != YAML_PLAIN_SCALAR_STYLE);
        lua_setfield(L, -2, "quoted");
        break;
    case YAML_SEQUENCE_START_EVENT:
        describe_node(L, "list", e->data.sequence_start.anchor, e->data.sequence_start.tag);
        break;
    case YAML_MAPPING_START_EVENT:
        describe_node(L, "mapping", e->data.mapping_start.anchor, e->data.mapping_start.tag);
        break;
    case YAML_ALIAS_EVENT: describe_node(L, "alias", e->data.alias.anchor, NULL); break;
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_START_EVENT: bind_set_string(L, "kind", "start"); break;
    default: bind_set_string(L, "kind", "end");
    }
}

BIND_METHOD(reader_type, next) {
    lua_settop(L, 1);
    lua_createtable(L, 0, 6);
    reader *r = bind_check(L, 1, &reader_type);
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event)) describe_event(L, &r->event);
    else describe_fault(L, &r->parser);
    return 1;
}
