// Cuts JSON Lines into blocks of whole rows. It also keeps from Arrow's parser what that has no
// limit for: rows that are too long, too deep or have too many keys.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

namespace qdp {

constexpr size_t json_block_bytes = size_t{256} << 10;

class JsonBlocks {
  public:
    explicit JsonBlocks(std::shared_ptr<arrow::io::InputStream> input) : input_(std::move(input)) {}

    // Gives up to `most_rows` rows, fewer once they fill `enough_bytes`, and nothing at the end.
    // They are valid until the next call. A last row that is cut short is given as it is, for the
    // parser to describe.
    arrow::Result<std::string_view> next(int64_t most_rows, size_t enough_bytes);
    // Gives the start of the last block again.
    [[nodiscard]] std::string_view first_rows(size_t count) const;

  private:
    arrow::Result<bool> read_more();
    arrow::Result<bool> pass_row();

    std::shared_ptr<arrow::io::InputStream> input_;
    std::string text_;
    size_t used_ = 0;          // the rows so far end here in `text_`
    std::vector<size_t> ends_; // of the last block's rows, after a 0
    int64_t rows_ = 0;
    bool started_ = false;
};

} // namespace qdp
