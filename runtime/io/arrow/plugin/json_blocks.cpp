#include "io/arrow/plugin/json_blocks.hpp"

#include <utility>

#include <arrow/util/utf8.h>

#include "io/file_limits.h"

namespace qdp {

// Returns false at the end of the file.
arrow::Result<bool> JsonBlocks::read_more() {
    const size_t size = text_.size();
    text_.resize(size + json_block_bytes);
    ARROW_ASSIGN_OR_RAISE(const int64_t got, input_->Read(json_block_bytes, text_.data() + size));
    text_.resize(size + static_cast<size_t>(got));
    return got > 0;
}

// Moves `used_` past the next object, by its brackets alone. Returns false if none is left.
// Objects within it are never read, so they are emptied. The parser would make a column of each of
// their keys, in time and memory that grow with the square of their number.
arrow::Result<bool> JsonBlocks::pass_row() {
    const auto refuse = [&](auto... cause) {
        return arrow::Status::Invalid("row ", rows_ + 1, cause...);
    };
    const size_t start = used_;
    int depth = 0, keys = 0;
    int inner_depth = 0; // of the outermost object within the row that is open, or 0
    bool in_string = false, escaped = false;
    for (;; used_++) {
        if (used_ - start > QDP_MOST_JSON_ROW)
            return refuse(" is over the limit of ", QDP_MOST_JSON_ROW >> 20,
                          " MiB, or opens a bracket that never closes");
        if (used_ == text_.size()) {
            ARROW_ASSIGN_OR_RAISE(const bool more, read_more());
            if (!more) break;
        }
        const char c = text_[used_];
        if (inner_depth > 0) text_[used_] = ' ';
        if (in_string) {
            in_string = escaped || c != '"';
            escaped = !escaped && c == '\\';
            if (c == '\n') return refuse(" has a quote that does not close on its line");
        } else if (depth == 0 && c != '{') {
            if (c == '\xff' || c == '\xfe') return refuse(" is not UTF-8, as JSON must be");
            if (c != ' ' && c != '\t' && c != '\r' && c != '\n')
                return refuse(" is not a JSON object, such as {\"x\": [1, 2]}");
        } else if (c == '"') {
            in_string = true;
        } else if (c == ':' && inner_depth == 0 && ++keys > QDP_MOST_JSON_KEYS) {
            return refuse(" has more keys than the limit of ", int{QDP_MOST_JSON_KEYS});
        } else if (c == '{' || c == '[') {
            if (++depth > QDP_MOST_NESTING)
                return refuse(" nests deeper than the limit of ", int{QDP_MOST_NESTING});
            if (c == '{' && depth > 1 && inner_depth == 0) inner_depth = depth;
        } else if ((c == '}' || c == ']') && depth == inner_depth) {
            text_[used_] = c;
            inner_depth = 0;
            depth--;
        } else if ((c == '}' || c == ']') && --depth == 0) {
            used_++;
            if (arrow::util::ValidateUTF8(std::string_view(text_).substr(start, used_ - start)))
                return true;
            return refuse(" is not UTF-8, as JSON must be");
        }
    }
    return depth > 0;
}

arrow::Result<std::string_view> JsonBlocks::next(int64_t most_rows, size_t enough_bytes) {
    text_.erase(0, used_);
    used_ = 0;
    if (!std::exchange(started_, true)) {
        arrow::util::InitializeUTF8();
        ARROW_RETURN_NOT_OK(read_more());
        if (text_.starts_with("\xef\xbb\xbf")) text_.erase(0, 3);
    }
    ends_.assign(1, 0);
    for (; most_rows > 0 && used_ < enough_bytes; most_rows--, rows_++) {
        ARROW_ASSIGN_OR_RAISE(const bool found, pass_row());
        if (!found) break;
        ends_.push_back(used_);
    }
    return std::string_view(text_).substr(0, ends_.back());
}

std::string_view JsonBlocks::first_rows(size_t count) const {
    return std::string_view(text_).substr(0, ends_.at(count));
}

} // namespace qdp
