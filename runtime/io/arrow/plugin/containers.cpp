// Opens each container. Arrow's own threads stay unused, since libqdp reads on its own pool.
#include "io/arrow/plugin/containers.hpp"

#include <algorithm>

#include <arrow/ipc/feather.h>
#include <arrow/ipc/reader.h>
#include <arrow/table.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include "io/arrow/plugin/input.hpp"
#include "io/arrow/plugin/json_lines.hpp"

namespace qdp {
namespace {

using arrow::Result;
using arrow::Status;
using File = std::shared_ptr<arrow::io::RandomAccessFile>;
using Batch = std::shared_ptr<arrow::RecordBatch>;

class Parquet : public Container {
  public:
    Status open(const File &file) {
        ARROW_RETURN_NOT_OK(open_reader(file));
        ARROW_RETURN_NOT_OK(reader_->GetSchema(&schema));
        // Arrow cannot turn a null back into a fixed-size list. So the Arrow types that the writer
        // stored serve only to describe the table, which is then read in Parquet's own types.
        const auto stored =
            std::const_pointer_cast<arrow::KeyValueMetadata>(metadata_->key_value_metadata());
        if (stored && stored->Delete("ARROW:schema").ok()) ARROW_RETURN_NOT_OK(open_reader(file));

        int64_t rows = 0;
        for (int group = 0; group < metadata_->num_row_groups(); group++) {
            part_rows.push_back(metadata_->RowGroup(group)->num_rows());
            if (part_rows.back() < 0 || __builtin_add_overflow(rows, part_rows.back(), &rows))
                return Status::Invalid("row group ", group + 1, " has an impossible length");
        }
        return Status::OK();
    }

    // Picks a batch size that keeps one column in the cache, and all columns together modest.
    void prepare(const std::vector<int> &fields, bool /*all*/) override {
        constexpr double most_rows = 1 << 16, column_values = 1 << 17, all_values = 1 << 23;
        const auto largest = std::ranges::max_element(part_rows);
        if (largest == part_rows.end() || *largest == 0) return;
        const auto group = metadata_->RowGroup(static_cast<int>(largest - part_rows.begin()));
        double widest = 1, width = 1;
        for (const int leaf : leaves_of(fields)) {
            const double values = static_cast<double>(group->ColumnChunk(leaf)->num_values()) /
                                  static_cast<double>(*largest);
            widest = std::max(widest, values);
            width += values;
        }
        const double rows = std::min(column_values / widest, all_values / width);
        least_rows_ = static_cast<int64_t>(std::clamp(rows, 1.0, most_rows));
        expect_rows(0);
    }

    void expect_rows(int64_t rows) override {
        reader_->set_batch_size(std::max(least_rows_, rows));
    }

    Result<arrow::RecordBatchIterator> read(int part, const std::vector<int> &fields) override {
        ARROW_ASSIGN_OR_RAISE(auto batches,
                              reader_->GetRecordBatchReader({part}, leaves_of(fields)));
        return arrow::MakeIteratorFromReader(
            std::shared_ptr<arrow::RecordBatchReader>(std::move(batches)));
    }

  private:
    Status open_reader(const File &file) {
        // It reads page by page, so that memory does not grow with the size of a row group.
        parquet::ReaderProperties pages(memory_pool());
        pages.enable_buffered_stream();
        pages.set_buffer_size(int64_t{128} << 10);
        pages.set_page_checksum_verification(true);
        parquet::ArrowReaderProperties arrays(/*use_threads=*/false);
        arrays.set_pre_buffer(false);
        arrays.set_list_type(arrow::Type::LARGE_LIST);

        parquet::arrow::FileReaderBuilder builder;
        ARROW_RETURN_NOT_OK(builder.Open(file, pages, metadata_));
        builder.memory_pool(memory_pool())->properties(arrays);
        ARROW_ASSIGN_OR_RAISE(reader_, builder.Build());
        metadata_ = reader_->parquet_reader()->metadata();
        return Status::OK();
    }

    // A field that can be read is a chain of lists, so it has one leaf.
    std::vector<int> leaves_of(const std::vector<int> &fields) const {
        std::vector<int> leaves;
        for (const int index : fields) {
            const auto *field = &reader_->manifest().schema_fields.at(index);
            while (!field->is_leaf()) field = &field->children.at(0);
            leaves.push_back(field->column_index);
        }
        return leaves;
    }

    std::unique_ptr<parquet::arrow::FileReader> reader_;
    std::shared_ptr<parquet::FileMetaData> metadata_;
    int64_t least_rows_ = 1;
};

arrow::ipc::IpcReadOptions ipc_options() {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = memory_pool();
    options.use_threads = false;
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    return options;
}

// One part, whose batches come with all their columns and as the file has them, unchecked.
class Sequence : public Container {
  public:
    Result<arrow::RecordBatchIterator> read(int /*part*/, const std::vector<int> &fields) override {
        return arrow::MakeFunctionIterator([this, fields]() -> Result<Batch> {
            ARROW_ASSIGN_OR_RAISE(Batch batch, batches_.Next());
            if (!batch) return batch;
            ARROW_ASSIGN_OR_RAISE(batch, batch->SelectColumns(fields));
            ARROW_RETURN_NOT_OK(batch->ValidateFull());
            return batch;
        });
    }

  protected:
    arrow::RecordBatchIterator batches_;
};

class IpcFile : public Sequence {
  public:
    Status open(const File &file) {
        ARROW_ASSIGN_OR_RAISE(const auto reader,
                              arrow::ipc::RecordBatchFileReader::Open(file, ipc_options()));
        ARROW_ASSIGN_OR_RAISE(const int64_t rows, reader->CountRows());
        if (rows < 0) return Status::Invalid("it has an impossible length");
        schema = reader->schema();
        part_rows = {rows};
        batches_ = arrow::MakeFunctionIterator([reader, index = 0]() mutable -> Result<Batch> {
            if (index == reader->num_record_batches()) return Batch{};
            return reader->ReadRecordBatch(index++);
        });
        return Status::OK();
    }
};

class IpcStream : public Sequence {
  public:
    Status open(const File &file) {
        ARROW_ASSIGN_OR_RAISE(const auto reader,
                              arrow::ipc::RecordBatchStreamReader::Open(file, ipc_options()));
        schema = reader->schema();
        part_rows = {-1};
        batches_ = arrow::MakeIteratorFromReader(reader);
        return Status::OK();
    }
};

// The first version of Feather has no batches, so it is read whole.
class Feather1 : public Sequence {
  public:
    Status open(const File &file) {
        ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::feather::Reader::Open(file));
        std::shared_ptr<arrow::Table> table;
        ARROW_RETURN_NOT_OK(reader->Read(&table));
        ARROW_RETURN_NOT_OK(table->Validate());
        schema = table->schema();
        part_rows = {table->num_rows()};
        batches_ = arrow::MakeIteratorFromReader(
            std::make_shared<arrow::TableBatchReader>(std::move(table)));
        return Status::OK();
    }
};

template <typename Kind>
Result<std::unique_ptr<Container>> open_as(const File &file) {
    auto container = std::make_unique<Kind>();
    ARROW_RETURN_NOT_OK(container->open(file));
    return std::unique_ptr<Container>(std::move(container));
}

} // namespace

Result<std::unique_ptr<Container>> open_container(qdp_arrow_container kind, const File &file) {
    switch (kind) {
    case QDP_ARROW_PARQUET: return open_as<Parquet>(file);
    case QDP_ARROW_IPC_FILE: return open_as<IpcFile>(file);
    case QDP_ARROW_IPC_STREAM: return open_as<IpcStream>(file);
    case QDP_ARROW_JSON_LINES: return open_json_lines(file);
    default: return open_as<Feather1>(file);
    }
}

} // namespace qdp
