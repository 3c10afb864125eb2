// Presents a qdp byte stream as an Arrow file, and limits the memory that Arrow takes to read it.
#pragma once

#include <memory>

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include "io/arrow/plugin.h"

namespace qdp {

// Refuses to hold much more than the open files could unpack to if they are valid.
arrow::MemoryPool *memory_pool();

std::shared_ptr<arrow::io::RandomAccessFile> as_file(const qdp_arrow_input &input);

} // namespace qdp
