// The plug-in's entry points, and the translation of Arrow's errors and exceptions into qdp's.
#pragma once

#include <cstdio>
#include <exception>
#include <new>

#include <arrow/status.h>
#include <arrow/util/io_util.h>

#include "io/arrow/plugin.h"

namespace qdp {

template <typename Body>
arrow::Status catching(Body body) {
    try {
        return body();
    } catch (const std::bad_alloc &) {
        return arrow::Status::OutOfMemory("no host memory");
    } catch (const std::exception &error) {
        return arrow::Status::Invalid(error.what());
    }
}

// Runs `body`. Any failure but a lack of memory gets the status `failure`.
template <typename Body>
qdp_status guarded(qdp_status failure, qdp_error *err, Body body) {
    const arrow::Status status = catching(body);
    if (status.ok()) return QDP_OK;
    qdp_error made{};
    (void)std::snprintf(made.text, sizeof made.text, "%s", status.message().c_str());
    made.status = status.IsOutOfMemory() ? QDP_ENOMEM : failure;
    made.system_error = arrow::internal::ErrnoFromStatus(status);
    made.cause = made.system_error ? QDP_CAUSE_SYSTEM : QDP_CAUSE_OTHER;
    made.row = made.column = -1;
    if (err) *err = made;
    return made.status;
}

qdp_status list_objects(const qdp_store_settings *store, const char *path, bool recursive,
                        qdp_store_visitor *visit, void *context, qdp_error *err);
qdp_status open_object(const qdp_store_settings *store, const char *path, qdp_arrow_object **out,
                       int64_t *size, qdp_error *err);
qdp_status read_object(qdp_arrow_object *object, int64_t offset, void *into, size_t size,
                       size_t *got, qdp_error *err);
void close_object(qdp_arrow_object *object);

} // namespace qdp
