/* Warnings, which go to standard error unless the host program takes them. */
#include <stdarg.h>
#include <stdio.h>

#include "base/printable.h"
#include "base/threads.h"

static void (*_Atomic warning_hook)(const char *text);

void qdp_set_warning_hook(void (*take)(const char *text)) { warning_hook = take; }

void qdp_warn(const char *format, ...) {
    qdp_error warning;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(warning.text, sizeof warning.text, format, args);
    va_end(args);
    qdp_remove_controls(warning.text);
    void (*take)(const char *) = warning_hook;
    if (take && !qdp_on_own_thread()) take(warning.text);
    else qdp_notice("warning: %s", warning.text);
}
