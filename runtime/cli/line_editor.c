/* The REPL's line editor, which wraps libedit, and the glob that completes its file names. */
#include <errno.h>
#include <glob.h>
#include <histedit.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "embed/binding.h"

enum { HISTORY_SIZE = 1000 };
enum { PROMPT = 2, COMPLETER = 3 }; /* arguments of editor_read */

typedef struct {
    EditLine *line;
    History *history;
    FILE *screen;
    lua_State *L;   /* during a read */
    bool cancelled; /* by Ctrl-C */
} editor;

static void release_editor(void *handle) {
    editor *self = handle;
    if (self->line) el_end(self->line);
    if (self->history) history_end(self->history);
    free(self);
}
static const bind_type editor_type = {"LineEditor", "closed", release_editor};

static editor *editor_of(EditLine *line) {
    void *self = NULL;
    el_get(line, EL_CLIENTDATA, &self);
    return self;
}

static const char *prompt(EditLine *line) { return lua_tostring(editor_of(line)->L, PROMPT); }

/* Takes the completer and libedit's LineInfo. It runs under lua_pcall, because no Lua error may
 * unwind through libedit. */
static int call_completer(lua_State *L) {
    const LineInfo *typed = lua_touserdata(L, 2);
    lua_settop(L, 1);
    lua_pushlstring(L, typed->buffer, (size_t)(typed->cursor - typed->buffer));
    lua_call(L, 1, 2);
    return 2;
}

/* Handles Tab. The completer gets the text before the cursor, and returns the text to insert and
 * the names to list. */
static unsigned char complete(EditLine *line, int key) {
    (void)key;
    const editor *self = editor_of(line);
    lua_State *L = self->L;
    const int top = lua_gettop(L);
    lua_pushcfunction(L, call_completer);
    lua_pushvalue(L, COMPLETER);
    lua_pushlightuserdata(L, (void *)el_line(line));
    unsigned char action = CC_REFRESH_BEEP;
    if (lua_pcall(L, 2, 2, 0) == 0) {
        if (lua_isstring(L, -2) && el_insertstr(line, lua_tostring(L, -2)) == 0)
            action = CC_REFRESH;
        if (lua_isstring(L, -1)) {
            (void)fprintf(self->screen, "\n%s\n", lua_tostring(L, -1));
            action = CC_REDISPLAY;
        }
    }
    lua_settop(L, top);
    return action;
}

static unsigned char cancel(EditLine *line, int key) {
    (void)key;
    editor_of(line)->cancelled = true;
    return CC_EOF;
}

static History *load_history(const char *path) {
    History *past = history_init();
    HistEvent event;
    if (!past) return NULL;
    history(past, &event, H_SETSIZE, HISTORY_SIZE);
    history(past, &event, H_SETUNIQUE, 1);
    if (path) history(past, &event, H_LOAD, path);
    return past;
}

static void set_up(editor *self) {
    static const char *const keys[][2] = {
        {"^I", "complete"},
        {"^C", "cancel"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5C", "em-next-word"},
        {"\\e[1;5D", "ed-prev-word"},
    };
    el_set(self->line, EL_CLIENTDATA, self);
    el_set(self->line, EL_EDITOR, "emacs");
    el_set(self->line, EL_SIGNAL, 1); /* restores the terminal before a signal takes effect */
    el_set(self->line, EL_PROMPT, prompt);
    el_set(self->line, EL_HIST, history, self->history);
    el_set(self->line, EL_ADDFN, "complete", "Complete a name", complete);
    /* While a line is being edited, Ctrl-C is read as a key and raises no signal, because a signal
     * that came between two reads would be lost. */
    el_set(self->line, EL_SETTY, "-d", "-intr", NULL);
    el_set(self->line, EL_ADDFN, "cancel", "Drop what is typed", cancel);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        el_set(self->line, EL_BIND, keys[i][0], keys[i][1], NULL);
    el_source(self->line, NULL); /* the user's .editrc */
}

static const char *optional_path(lua_State *L, int index) {
    return lua_isnoneornil(L, index) ? NULL : bind_check_string(L, index, "the history's path");
}

/* native.line_editor([history file]) returns an editor, or nil if the user is not at a terminal. */
BIND_FUNCTION(line_editor) {
    FILE *screen = isatty(STDOUT_FILENO) ? stdout : stderr;
    if (!isatty(STDIN_FILENO) || !isatty(fileno(screen))) return 0;
    const char *path = optional_path(L, 1);
    /* libedit drops input that the locale cannot decode, and the C locale decodes only ASCII. */
    (void)setlocale(LC_CTYPE, "");
    if (strcmp(nl_langinfo(CODESET), "ANSI_X3.4-1968") == 0) (void)setlocale(LC_CTYPE, "C.UTF-8");

    editor **slot = (editor **)bind_new(L, &editor_type);
    editor *self = *slot = calloc(1, sizeof *self);
    if (self) {
        self->line = el_init("qdp", stdin, screen, stderr);
        self->history = load_history(path);
        self->screen = screen;
    }
    if (!self || !self->line || !self->history) bind_error(L, "no host memory for a line editor");
    set_up(self);
    return 1;
}

/* editor:read(prompt, completer): a line, nil at the end of the input, or false after Ctrl-C. */
BIND_METHOD(editor_type, read) {
    editor *self = bind_check(L, 1, &editor_type);
    bind_check_string(L, PROMPT, "the prompt");
    lua_settop(L, COMPLETER);
    self->L = L;
    (void)fflush(stdout);
    self->cancelled = false;
    el_resize(self->line);
    el_set(self->line, EL_PREP_TERM, 1); /* before the prompt, or quick keys are echoed twice */
    int count = 0;
    const char *text = el_gets(self->line, &count);
    const bool cancelled = self->cancelled || (count < 0 && errno == EINTR);
    if (text && count > 0) {
        lua_pushlstring(L, text, strlen(text) - (text[strlen(text) - 1] == '\n'));
        return 1;
    }
    (void)fputc('\n', self->screen);
    if (!cancelled) return 0;
    lua_pushboolean(L, false);
    return 1;
}

/* editor:remember(text, [history file]). The file is read again first, since other REPLs may have
 * added to it. */
BIND_METHOD(editor_type, remember) {
    const editor *self = bind_check(L, 1, &editor_type);
    const char *text = luaL_checkstring(L, 2), *path = optional_path(L, 3);
    HistEvent event;
    history(self->history, &event, H_ENTER, text);
    History *stored = path ? load_history(path) : NULL;
    if (!stored) return 0;
    history(stored, &event, H_ENTER, text);
    history(stored, &event, H_SAVE, path);
    history_end(stored);
    return 0;
}

static void release_matches(void *matches) {
    globfree(matches);
    free(matches);
}
static const bind_type matches_type = {"Matches", "freed", release_matches};

/* native.glob(pattern): the paths that match, with a slash after each folder. */
BIND_FUNCTION(glob) {
    const char *pattern = bind_check_string(L, 1, "the pattern");
    glob_t **slot = (glob_t **)bind_new(L, &matches_type);
    glob_t *matches = *slot = calloc(1, sizeof *matches);
    if (!matches) bind_error(L, "no host memory for a list of files");
    const int count = glob(pattern, GLOB_MARK, NULL, matches) == 0 ? (int)matches->gl_pathc : 0;
    bind_push_words(L, count, (const char *const *)matches->gl_pathv);
    return 1;
}
