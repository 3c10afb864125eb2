/* qdp_run_script, as a program that embeds qdp calls it. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qdp.h"

/* Runs `source`, and compares its result or a part of its error with `expected`. */
static bool runs_to(const char *source, qdp_status expected_status, const char *expected) {
    char path[] = "/tmp/qdp-script-XXXXXX";
    const int file = mkstemp(path);
    if (file < 0) return false;
    const bool written = write(file, source, strlen(source)) == (ssize_t)strlen(source);
    close(file);

    const char *const arguments[] = {"one", "two words"};
    char *result = NULL;
    qdp_error err = {.text = ""};
    const qdp_status status = qdp_run_script(path, 2, arguments, &result, &err);
    unlink(path);
    const char *got = status == QDP_OK ? result : err.text;
    const bool right = written && status == expected_status && strstr(got, expected);
    if (!right) fprintf(stderr, "%s\n  gave status %d and: %s\n", source, status, got);
    free(result);
    return right;
}

static void *encode_in_a_script(void *passed) {
    *(bool *)passed = runs_to("return require('qdp').encode({0, 2}, {encoding = 'amplitude'})"
                              ":totable()",
                              QDP_OK, "[[0,1]]");
    return NULL;
}

static bool runs_on_several_threads(void) {
    enum { THREADS = 4 };
    pthread_t threads[THREADS];
    bool passed[THREADS] = {false}, all = true;
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, encode_in_a_script, &passed[i]) != 0) return false;
    for (int i = 0; i < THREADS; i++) all &= pthread_join(threads[i], NULL) == 0 && passed[i];
    return all;
}

static bool stops_when_interrupted(void) {
    qdp_interrupt();
    const bool stopped = runs_to("jit.off() while true do end", QDP_EINTERRUPT, "interrupted");
    qdp_interrupt_clear();
    return stopped;
}

static qdp_error error_of(const char *source) {
    char path[] = "/tmp/qdp-script-XXXXXX";
    const int file = mkstemp(path);
    qdp_error err = {.text = ""};
    if (write(file, source, strlen(source)) > 0) (void)qdp_run_script(path, 0, NULL, NULL, &err);
    close(file);
    unlink(path);
    return err;
}

/* The cause survives the "called from" lines. A script's own error has none, whatever it says. */
static bool keeps_the_cause(void) {
    const qdp_error missing =
        error_of("local function f() require('qdp').load('/no/a.npy') end\nf()");
    const qdp_error row = error_of("require('qdp').encode({{1, 0}, {0, 0}}, 'amplitude')");
    const qdp_error own =
        error_of("local _, e = pcall(require('qdp').load, '/no/a.npy')\nerror('mine: ' .. e)");
    return missing.cause == QDP_CAUSE_SYSTEM && missing.system_error == ENOENT &&
           strstr(missing.text, "called from") && row.cause == QDP_CAUSE_BAD_ROW && row.row == 1 &&
           own.status == QDP_EINVAL && own.cause == QDP_CAUSE_OTHER;
}

int main(void) {
    const bool outcomes[] = {
        runs_to("leftover = 1 return {n = #arg, last = select(2, ...)}", QDP_OK,
                "{\"last\":\"two words\",\"n\":2}"),
        runs_to("return leftover == nil", QDP_OK, "true"),
        runs_to("return print", QDP_OK, "null"),
        runs_to("\nerror('boom')", QDP_EINVAL, ":2: boom"),
        runs_to("require('qdp').empty(2^50)", QDP_ENOMEM, "8.00 PiB"),
        runs_to("require('qdp').load('/no/such/file.npy')", QDP_EIO, "/no/such/file.npy"),
        runs_to("local qdp = require 'qdp'\n"
                "qdp.encode({0, 0}, {encoding = 'amplitude'}, {stream = qdp.device():stream()})",
                QDP_EDATA, "row 1"),
        runs_to("os.exit(0) error('went on')", QDP_OK, "null"),
        runs_to("os.exit(3)", QDP_EINVAL, "exited with status 3"),
        runs_on_several_threads(),
        stops_when_interrupted(),
        keeps_the_cause(),
    };
    int failed = 0;
    for (size_t i = 0; i < sizeof outcomes; i++) failed += !outcomes[i];
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
