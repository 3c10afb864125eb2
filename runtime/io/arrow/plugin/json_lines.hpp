// JSON Lines as a container: an object for each row, and a key for each column.
#pragma once

#include "io/arrow/plugin/containers.hpp"

namespace qdp {

arrow::Result<std::unique_ptr<Container>>
open_json_lines(const std::shared_ptr<arrow::io::RandomAccessFile> &file);

} // namespace qdp
