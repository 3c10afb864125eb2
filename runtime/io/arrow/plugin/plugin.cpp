// Tables as streams of plain batches, and the table of entry points.
#include <algorithm>
#include <deque>
#include <span>
#include <string>

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/util/key_value_metadata.h>

#include "io/arrow/plugin/boundary.hpp"
#include "io/arrow/plugin/containers.hpp"
#include "io/arrow/plugin/input.hpp"
#include "io/arrow/plugin/types.hpp"

struct qdp_arrow_table {
    std::shared_ptr<arrow::io::RandomAccessFile> file;
    std::unique_ptr<qdp::Container> container;
    std::vector<qdp_arrow_field> fields;
    std::deque<std::string> texts; // that the fields point into
    std::vector<qdp_arrow_column> chosen;
};

namespace qdp {
namespace {

using arrow::Status;
using Columns = std::span<const qdp_arrow_column>;

std::vector<int> fields_of(Columns columns) {
    std::vector<int> fields;
    for (const qdp_arrow_column &column : columns) fields.push_back(column.field);
    std::ranges::sort(fields);
    fields.erase(std::ranges::unique(fields).begin(), fields.end());
    return fields;
}

// Puts a container's batches into the order and the types that were chosen.
class PlainBatches : public arrow::RecordBatchReader {
  public:
    Status open(const qdp_arrow_table &table, int part, Columns columns) {
        const std::vector<int> fields = fields_of(columns);
        arrow::FieldVector plain;
        for (const qdp_arrow_column &column : columns) {
            const auto place = std::ranges::lower_bound(fields, column.field);
            places_.push_back(static_cast<int>(place - fields.begin()));
            plain.push_back(arrow::field("", plain_type(table.fields[column.field], column)));
        }
        schema_ = arrow::schema(std::move(plain));
        return table.container->read(part, fields).Value(&batches_);
    }

    std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

    Status ReadNext(std::shared_ptr<arrow::RecordBatch> *out) override {
        return catching([&]() -> Status {
            ARROW_ASSIGN_OR_RAISE(*out, batches_.Next());
            if (!*out) return Status::OK();
            ARROW_RETURN_NOT_OK((*out)->Validate());
            arrow::ArrayVector arrays(places_.size());
            for (int i = 0; i < schema_->num_fields(); i++) {
                ARROW_ASSIGN_OR_RAISE(
                    arrays[i], make_plain((*out)->column(places_[i]), schema_->field(i)->type()));
            }
            *out = arrow::RecordBatch::Make(schema_, (*out)->num_rows(), std::move(arrays));
            return Status::OK();
        });
    }

  private:
    std::shared_ptr<arrow::Schema> schema_;
    std::vector<int> places_; // of each column in the container's batches
    arrow::RecordBatchIterator batches_;
};

qdp_arrow_contents survey(qdp_arrow_table &table) {
    const auto keep = [&](std::string text) {
        return table.texts.emplace_back(std::move(text)).c_str();
    };
    const Container &container = *table.container;
    for (const auto &field : container.schema->fields()) {
        qdp_arrow_field &described = table.fields.emplace_back(describe(field->type()));
        described.many_digits |= container.keeps_digits && described.content == QDP_ARROW_NUMBERS &&
                                 described.dtype == QDP_FLOAT64;
        described.name = keep(field->name());
        described.type = keep(field->type()->ToString());
    }
    qdp_arrow_contents contents{};
    contents.fields = table.fields.data();
    contents.field_count = static_cast<int>(table.fields.size());
    contents.part_rows = container.part_rows.data();
    contents.part_count = static_cast<int>(container.part_rows.size());
    const auto &metadata = container.schema->metadata();
    if (metadata && metadata->Contains("pandas")) contents.pandas = keep(*metadata->Get("pandas"));
    return contents;
}

qdp_status open_table(qdp_arrow_container kind, const qdp_arrow_input *input, qdp_arrow_table **out,
                      qdp_arrow_contents *contents, qdp_error *err) {
    return guarded(QDP_EDATA, err, [&]() -> Status {
        auto table = std::make_unique<qdp_arrow_table>();
        table->file = as_file(*input);
        ARROW_ASSIGN_OR_RAISE(table->container, open_container(kind, table->file));
        *contents = survey(*table);
        contents->columns_apart = kind == QDP_ARROW_PARQUET;
        *out = table.release();
        return Status::OK();
    });
}

qdp_status choose(qdp_arrow_table *table, const qdp_arrow_column *columns, int count, bool all,
                  qdp_error *err) {
    return guarded(QDP_EDATA, err, [&] {
        table->chosen.assign(columns, columns + count);
        table->container->prepare(fields_of(table->chosen), all);
        return Status::OK();
    });
}

void expect_rows(qdp_arrow_table *table, int64_t rows) { table->container->expect_rows(rows); }

qdp_status read_part(qdp_arrow_table *table, int part, int first, int count, ArrowArrayStream *out,
                     qdp_error *err) {
    return guarded(QDP_EDATA, err, [&]() -> Status {
        auto batches = std::make_shared<PlainBatches>();
        const Columns columns = Columns(table->chosen).subspan(first, count);
        ARROW_RETURN_NOT_OK(batches->open(*table, part, columns));
        return arrow::ExportRecordBatchReader(std::move(batches), out);
    });
}

void close_table(qdp_arrow_table *table) { delete table; }

} // namespace
} // namespace qdp

const qdp_arrow_plugin qdp_arrow_plugin_1 = {
    .open_table = qdp::open_table,
    .choose = qdp::choose,
    .expect_rows = qdp::expect_rows,
    .read_part = qdp::read_part,
    .close_table = qdp::close_table,
    .list_objects = qdp::list_objects,
    .open_object = qdp::open_object,
    .read_object = qdp::read_object,
    .close_object = qdp::close_object,
};
