// Arrow's parser gives each number and string as its text, which is then cast like any other
// column. Arrow's whole-file readers would fix a column as integers by its first rows, round long
// integers, rewrite strings that look like dates, and start threads of their own.
#include "io/arrow/plugin/json_lines.hpp"

#include <algorithm>
#include <utility>

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/json/parser.h>

#include "io/arrow/plugin/input.hpp"
#include "io/arrow/plugin/json_blocks.hpp"

namespace qdp {
namespace {

// Returns the type that a parsed field stands for. One with only nulls so far is taken for numbers.
// NOLINTNEXTLINE(misc-no-recursion): JsonBlocks limits the depth
std::shared_ptr<arrow::DataType> json_type(const arrow::Field &parsed) {
    const auto &type = parsed.type();
    if (type->id() == arrow::Type::BOOL) return type;
    if (type->id() == arrow::Type::LIST) return arrow::list(json_type(*type->field(0)));
    if (type->id() == arrow::Type::STRUCT) return arrow::struct_(arrow::FieldVector{});
    const bool is_string =
        parsed.metadata() && parsed.metadata()->Get("json_kind").ValueOr("") == "string";
    return is_string ? arrow::utf8() : arrow::float64();
}

class JsonLines : public Container {
  public:
    explicit JsonLines(const std::shared_ptr<arrow::io::RandomAccessFile> &file) : blocks_(file) {}

    // The first rows give the columns and their types.
    arrow::Status open() {
        constexpr int64_t sample_rows = 1000;
        ARROW_ASSIGN_OR_RAISE(first_block_, blocks_.next(sample_rows, json_block_bytes));
        if (first_block_.empty()) return arrow::Status::Invalid("it has no rows");
        auto parsed = parse(first_block_);
        // A bad value may lie in a column that is not chosen. If not, reading its row will fail.
        if (!parsed.ok() && good_rows_ > 0) parsed = parse(blocks_.first_rows(good_rows_));
        ARROW_ASSIGN_OR_RAISE(const auto sample, parsed);
        arrow::FieldVector fields;
        for (const auto &field : sample->type()->fields())
            fields.push_back(arrow::field(field->name(), json_type(*field)));
        schema = arrow::schema(std::move(fields));
        part_rows = {-1};
        keeps_digits = true;
        return arrow::Status::OK();
    }

    // From here on, the parser holds each column to its type.
    void prepare(const std::vector<int> &fields, bool all) override {
        arrow::FieldVector chosen;
        for (const int field : fields) chosen.push_back(schema->field(field));
        using arrow::json::UnexpectedFieldBehavior;
        options_.explicit_schema = all ? schema : arrow::schema(std::move(chosen));
        options_.unexpected_field_behavior =
            all ? UnexpectedFieldBehavior::Error : UnexpectedFieldBehavior::Ignore;
    }

    arrow::Result<arrow::RecordBatchIterator> read(int /*part*/,
                                                   const std::vector<int> &fields) override {
        return arrow::MakeFunctionIterator([this, fields] { return next_batch(fields); });
    }

  private:
    arrow::Result<std::shared_ptr<arrow::RecordBatch>> next_batch(const std::vector<int> &fields) {
        // A key that a row leaves out takes memory all the same.
        constexpr int64_t most_values = 1 << 22, most_rows = 1 << 16;
        // Each column of a block takes as long to set up as a few hundred values take to parse.
        constexpr size_t column_bytes = size_t{8} << 10, most_bytes = size_t{32} << 20;
        std::string_view block = std::exchange(first_block_, {});
        if (block.empty()) {
            const int width = options_.explicit_schema->num_fields();
            const int64_t rows = std::clamp<int64_t>(most_values / width, 1, most_rows);
            const size_t bytes = std::clamp(width * column_bytes, json_block_bytes, most_bytes);
            ARROW_ASSIGN_OR_RAISE(block, blocks_.next(rows, bytes));
        }
        if (block.empty()) return nullptr;
        ARROW_ASSIGN_OR_RAISE(const auto rows, parse(block));
        rows_ += rows->length();
        arrow::FieldVector names;
        arrow::ArrayVector columns;
        for (const int field : fields) {
            columns.push_back(rows->GetFieldByName(schema->field(field)->name()));
            if (!columns.back()) return arrow::Status::Invalid("a column has gone");
            names.push_back(arrow::field("", columns.back()->type()));
        }
        return arrow::RecordBatch::Make(arrow::schema(std::move(names)), rows->length(),
                                        std::move(columns));
    }

    arrow::Result<std::shared_ptr<arrow::StructArray>> parse(std::string_view block) {
        std::unique_ptr<arrow::json::BlockParser> parser;
        ARROW_RETURN_NOT_OK(arrow::json::BlockParser::Make(memory_pool(), options_, &parser));
        const arrow::Status status = parser->Parse(std::make_shared<arrow::Buffer>(block));
        good_rows_ = parser->num_rows();
        if (!status.ok()) return in_row(status, rows_ + good_rows_);
        std::shared_ptr<arrow::Array> rows;
        ARROW_RETURN_NOT_OK(parser->Finish(&rows));
        return std::static_pointer_cast<arrow::StructArray>(rows);
    }

    // Arrow's statuses have no fields, so its message is trimmed of a row number that counts from
    // the block's start, and is given advice.
    static arrow::Status in_row(const arrow::Status &status, int64_t row) {
        const std::string &cause = status.message();
        if (cause.ends_with("unexpected field"))
            return status.WithMessage("row ", row + 1,
                                      " has a key that the first rows lack: choose `columns`");
        return status.WithMessage("row ", row + 1, ": ", cause.substr(0, cause.rfind(" in row ")));
    }

    JsonBlocks blocks_;
    std::string_view first_block_; // until it is read
    arrow::json::ParseOptions options_;
    int64_t rows_ = 0;      // in the blocks that have been read
    int64_t good_rows_ = 0; // at the start of the block that was parsed last
};

} // namespace

arrow::Result<std::unique_ptr<Container>>
open_json_lines(const std::shared_ptr<arrow::io::RandomAccessFile> &file) {
    auto container = std::make_unique<JsonLines>(file);
    ARROW_RETURN_NOT_OK(container->open());
    return std::unique_ptr<Container>(std::move(container));
}

} // namespace qdp
