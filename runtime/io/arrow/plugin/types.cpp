#include "io/arrow/plugin/types.hpp"

#include <algorithm>

#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension/fixed_shape_tensor.h>

#include "io/arrow/plugin/input.hpp"

namespace qdp {
namespace {

using Type = std::shared_ptr<arrow::DataType>;

Type type_of(qdp_dtype dtype) {
    switch (dtype) {
    case QDP_INT8: return arrow::int8();
    case QDP_INT16: return arrow::int16();
    case QDP_INT32: return arrow::int32();
    case QDP_INT64: return arrow::int64();
    case QDP_UINT8: return arrow::uint8();
    case QDP_UINT16: return arrow::uint16();
    case QDP_UINT32: return arrow::uint32();
    case QDP_UINT64: return arrow::uint64();
    case QDP_FLOAT16: return arrow::float16();
    case QDP_FLOAT32: return arrow::float32();
    default: return arrow::float64();
    }
}

qdp_dtype dtype_of(arrow::Type::type id) {
    if (id == arrow::Type::BOOL) return QDP_UINT8;
    for (int dtype = QDP_INT8; dtype <= QDP_FLOAT32; dtype++)
        if (type_of(static_cast<qdp_dtype>(dtype))->id() == id && id != arrow::Type::DOUBLE)
            return static_cast<qdp_dtype>(dtype);
    return QDP_FLOAT64;
}

qdp_arrow_content content_of(arrow::Type::type id) {
    if (arrow::is_numeric(id) || arrow::is_decimal(id) || id == arrow::Type::BOOL ||
        id == arrow::Type::NA)
        return QDP_ARROW_NUMBERS;
    const bool is_text = arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id);
    return is_text || arrow::is_temporal(id) ? QDP_ARROW_TEXT : QDP_ARROW_OTHER;
}

// Such a tensor's values do not lie in the order of its axes.
bool is_permuted_tensor(const arrow::ExtensionType &type) {
    if (type.extension_name() != "arrow.fixed_shape_tensor") return false;
    const auto &tensor = static_cast<const arrow::extension::FixedShapeTensorType &>(type);
    return !std::ranges::is_sorted(tensor.permutation());
}

} // namespace

qdp_arrow_field describe(Type type) {
    qdp_arrow_field field{};
    field.content = QDP_ARROW_OTHER;
    for (;;) {
        const arrow::Type::type id = type->id();
        if (id == arrow::Type::EXTENSION) {
            const auto &extension = static_cast<const arrow::ExtensionType &>(*type);
            if (is_permuted_tensor(extension)) return field;
            type = Type(extension.storage_type());
        } else if (id == arrow::Type::DICTIONARY) {
            type = Type(static_cast<const arrow::DictionaryType &>(*type).value_type());
        } else if (arrow::is_list(id) && field.depth + 1 < QDP_MAX_DIMS) {
            field.lengths[field.depth++] =
                id == arrow::Type::FIXED_SIZE_LIST
                    ? static_cast<const arrow::FixedSizeListType &>(*type).list_size()
                    : -1;
            type = Type(type->field(0)->type());
        } else {
            field.content = content_of(id);
            field.dtype = dtype_of(id);
            field.many_digits = id == arrow::Type::UINT64 || arrow::is_decimal(id);
            return field;
        }
    }
}

Type plain_type(const qdp_arrow_field &field, const qdp_arrow_column &column) {
    const bool is_text = field.content == QDP_ARROW_TEXT || column.as_digits;
    Type type = is_text ? arrow::large_utf8() : type_of(column.dtype);
    for (int level = 0; level < field.depth; level++) type = arrow::large_list(type);
    return type;
}

arrow::Result<std::shared_ptr<arrow::Array>> make_plain(std::shared_ptr<arrow::Array> array,
                                                        const Type &type) {
    if (array->type()->Equals(*type)) return array;
    auto options = arrow::compute::CastOptions::Safe();
    options.allow_float_truncate = true; // an integer past 2^53 takes the nearest double
    arrow::compute::ExecContext context(memory_pool());
    return arrow::compute::Cast(*array, type, options, &context);
}

} // namespace qdp
