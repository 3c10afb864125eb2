// Cuts JSON Lines into blocks of whole rows. It also keeps from Arrow's parser what that has no
// limit for: rows that are too long, too deep or have too many keys.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

namespace qdp {

class JsonBlocks {
  public:
    explicit JsonBlocks(std::shared_ptr<arrow::io::InputStream> input) : input_(std::move(input)) {}

    // Gives up to `most_rows` rows, and nothing at the end. They are valid until the next call.
    // A last row that is cut short is given as it is, for the parser to describe.
    arrow::Result<std::string_view> next(int64_t most_rows);

  private:
    arrow::Result<bool> read_more();
    arrow::Result<bool> pass_row();

    std::shared_ptr<arrow::io::InputStream> input_;
    std::string text_;
    size_t used_ = 0; // the rows so far end here in `text_`
    int64_t rows_ = 0;
    bool started_ = false;
};

} // namespace qdp
