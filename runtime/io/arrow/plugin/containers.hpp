// Parquet, IPC, Feather and JSON Lines behind one interface.
#pragma once

#include <memory>
#include <vector>

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include "io/arrow/plugin.h"

namespace qdp {

// Fields are given by their places in the schema, in rising order.
class Container {
  public:
    virtual ~Container() = default;
    // The fields that will be read. For `all`, see qdp_arrow_plugin's `choose`.
    virtual void prepare(const std::vector<int> & /*fields*/, bool /*all*/) {}
    virtual void expect_rows(int64_t /*rows*/) {}
    // Batches whose columns are these fields.
    virtual arrow::Result<arrow::RecordBatchIterator> read(int part,
                                                           const std::vector<int> &fields) = 0;

    std::shared_ptr<arrow::Schema> schema;
    std::vector<int64_t> part_rows;
    bool keeps_digits = false; // its batches hold numbers as the text that they were written as
};

arrow::Result<std::unique_ptr<Container>>
open_container(qdp_arrow_container kind, const std::shared_ptr<arrow::io::RandomAccessFile> &file);

} // namespace qdp
