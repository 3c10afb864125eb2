/* Ways to fail that give an error its cause. Each returns the status, and takes a NULL `err`. */
#pragma once

#include "base/common.h"

QDP_BEGIN_C

/* Fails with QDP_EIO and "<message>: <what the errno `number` means>". */
qdp_status qdp_fail_system(qdp_error *err, int number, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Fails with a copy of an error that was kept, such as one from another thread. */
qdp_status qdp_fail_again(qdp_error *err, const qdp_error *kept);

/* These add to the failure that is in `err` already, whose status is `code`. */
qdp_status qdp_with_cause(qdp_error *err, qdp_status code, qdp_cause cause);
qdp_status qdp_with_row(qdp_error *err, qdp_status code, int64_t row);
qdp_status qdp_with_column(qdp_error *err, qdp_status code, int64_t column);

QDP_END_C
