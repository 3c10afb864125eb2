#include "base/errors.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/printable.h"

qdp_status qdp_fail(qdp_error *err, qdp_status code, const char *format, ...) {
    if (!err) return code;
    /* The message is made on the side, since an argument may be err->text. */
    qdp_error made = {.status = code, .row = -1, .column = -1};
    va_list args;
    va_start(args, format);
    (void)vsnprintf(made.text, sizeof made.text, format, args);
    va_end(args);
    qdp_remove_controls(made.text);
    *err = made;
    return code;
}

qdp_status qdp_fail_within(qdp_error *err, qdp_status code, const char *format, ...) {
    if (!err) return code;
    char context[sizeof err->text / 2];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(context, sizeof context, format, args);
    va_end(args);
    qdp_error longer;
    err->status = qdp_fail(&longer, code, "%s: %s", context, err->text);
    memcpy(err->text, longer.text, sizeof err->text);
    return code;
}

qdp_status qdp_fail_system(qdp_error *err, int number, const char *format, ...) {
    if (!err) return QDP_EIO;
    char message[sizeof err->text - 64]; /* leaves room for the reason */
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    qdp_fail(err, QDP_EIO, "%s: %s", message, strerror(number));
    err->system_error = number;
    return qdp_with_cause(err, QDP_EIO, QDP_CAUSE_SYSTEM);
}

qdp_status qdp_fail_again(qdp_error *err, const qdp_error *kept) {
    if (err) *err = *kept;
    return kept->status;
}

qdp_status qdp_with_cause(qdp_error *err, qdp_status code, qdp_cause cause) {
    if (err) err->cause = cause;
    return code;
}

qdp_status qdp_with_row(qdp_error *err, qdp_status code, int64_t row) {
    if (err) err->row = row;
    return code;
}

qdp_status qdp_with_column(qdp_error *err, qdp_status code, int64_t column) {
    if (err) err->column = column;
    return code;
}
