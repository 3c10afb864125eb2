// Converts Arrow's many types to the few that libqdp reads.
#pragma once

#include <memory>

#include <arrow/array/array_base.h>
#include <arrow/result.h>
#include <arrow/type.h>

#include "io/arrow/plugin.h"

namespace qdp {

// Leaves `name` and `type` unset.
qdp_arrow_field describe(std::shared_ptr<arrow::DataType> type);

// See qdp_arrow_column.
std::shared_ptr<arrow::DataType> plain_type(const qdp_arrow_field &field,
                                            const qdp_arrow_column &column);
arrow::Result<std::shared_ptr<arrow::Array>>
make_plain(std::shared_ptr<arrow::Array> array, const std::shared_ptr<arrow::DataType> &type);

} // namespace qdp
