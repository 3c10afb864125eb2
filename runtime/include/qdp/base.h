/* Errors, element types, shapes and interruption. */
#ifndef QDP_BASE_H
#define QDP_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* libqdp exports what stands between these two, and nothing else. */
#ifdef __cplusplus
#define QDP_BEGIN_API                                                                              \
    extern "C" {                                                                                   \
    _Pragma("GCC visibility push(default)")
#define QDP_END_API                                                                                \
    _Pragma("GCC visibility pop")                                                                  \
    }
#else
#define QDP_BEGIN_API _Pragma("GCC visibility push(default)")
#define QDP_END_API _Pragma("GCC visibility pop")
#endif

QDP_BEGIN_API

const char *qdp_version(void);

typedef enum {
    QDP_OK,
    QDP_EINVAL,     /* a wrong argument or option */
    QDP_EDATA,      /* a bad row, or a file that is not what it claims */
    QDP_ENOMEM,     /* out of host or device memory; the runtime stays usable */
    QDP_EDEVICE,    /* the device is missing or has failed */
    QDP_EIO,        /* the operating system refused a read or a write */
    QDP_EINTERRUPT, /* a wait was cut short by qdp_interrupt */
} qdp_status;

/* The failures that a caller may want to tell apart within one status. */
typedef enum {
    QDP_CAUSE_OTHER,
    QDP_CAUSE_SYSTEM,      /* a system call failed with the errno in `system_error` */
    QDP_CAUSE_BAD_ROW,     /* `row` cannot be encoded */
    QDP_CAUSE_TEXT_COLUMN, /* `column` holds text, so it can be the label but not a feature */
    QDP_CAUSE_HOOK,        /* one of the caller's own functions failed */
    QDP_CAUSE_WRONG_TYPE,  /* `option` was given a value of a type that it does not take */
    QDP_CAUSE_DRIVER,      /* an NVIDIA driver is installed, but it is too old or has failed */
    QDP_CAUSE_NO_ORDER,    /* qubits are named, but neither the states nor the call give an order */
} qdp_cause;

/* A message for people, and fields for programs. It lives on the caller's stack, so a language
 * binding that raises leaks nothing. */
typedef struct {
    char text[768];
    qdp_status status;
    qdp_cause cause;
    int system_error;    /* an errno, or 0 */
    int64_t row, column; /* of the data, from 0; -1 where the error has none */
    const char *option;  /* the name of the option at fault, as a static string, or NULL */
} qdp_error;

/* Writes the message, clears the cause and returns `code`. `err` may be NULL. */
qdp_status qdp_fail(qdp_error *err, qdp_status code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Puts "<context>: " before the message already in `err`, keeps the cause and returns `code`. */
qdp_status qdp_fail_within(qdp_error *err, qdp_status code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define QDP_TRY(call)                                                                              \
    do {                                                                                           \
        const qdp_status tried_ = (call);                                                          \
        if (tried_ != QDP_OK) return tried_;                                                       \
    } while (0)

/* A size for people, such as "1.50 GiB". A double, so that sizes past 2^64 can be reported. */
typedef struct {
    char text[32];
} qdp_size_text;
qdp_size_text qdp_format_size(double bytes);

typedef enum {
    QDP_BOOL,
    QDP_INT8,
    QDP_INT16,
    QDP_INT32,
    QDP_INT64,
    QDP_UINT8,
    QDP_UINT16,
    QDP_UINT32,
    QDP_UINT64,
    QDP_FLOAT16,
    QDP_BFLOAT16,
    QDP_FLOAT32,
    QDP_FLOAT64,
    QDP_COMPLEX64,
    QDP_COMPLEX128,
    QDP_DTYPE_COUNT
} qdp_dtype;

size_t qdp_dtype_size(qdp_dtype dtype);
const char *qdp_dtype_name(qdp_dtype dtype); /* NumPy's name */
bool qdp_dtype_is_complex(qdp_dtype dtype);
qdp_status qdp_dtype_parse(const char *name, qdp_dtype *out, qdp_error *err);
/* One host element as {real, imaginary}. Integer stores truncate, and saturate at their range. */
void qdp_dtype_load(qdp_dtype dtype, const void *element, double value[2]);
void qdp_dtype_store(qdp_dtype dtype, void *element, const double value[2]);
/* DLDataType's code and bits, with one lane. */
void qdp_dtype_to_dlpack(qdp_dtype dtype, uint8_t *code, uint8_t *bits);
qdp_status qdp_dtype_from_dlpack(uint8_t code, uint8_t bits, uint16_t lanes, qdp_dtype *out,
                                 qdp_error *err);

enum { QDP_MAX_DIMS = 8 };

typedef struct {
    int ndim; /* 1 to QDP_MAX_DIMS */
    int64_t dims[QDP_MAX_DIMS];
} qdp_shape;

/* Makes every wait return QDP_EINTERRUPT until the flag is cleared. Safe in a signal handler.
 * Work that is already enqueued still runs. */
void qdp_interrupt(void);
void qdp_interrupt_clear(void);
/* QDP_EINTERRUPT if the flag is set or the hook says so; long loops call this. */
qdp_status qdp_check_interrupt(qdp_error *err);
/* For a host that handles signals itself. Waits ask `should_stop` a few dozen times a second, on
 * the thread that called qdp and never on one of qdp's own. */
void qdp_set_interrupt_hook(bool (*should_stop)(void));

/* Tells the user of something that is no error, but that they would not expect. It goes to standard
 * error, even where the process is quiet. */
void qdp_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For a host that shows warnings itself. `take` runs on the thread that called qdp. */
void qdp_set_warning_hook(void (*take)(const char *text));

/* Seconds on a monotonic clock. */
double qdp_now(void);

QDP_END_API
#endif
