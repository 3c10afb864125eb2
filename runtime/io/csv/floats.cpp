#include "io/csv/floats.h"

#include <charconv>
#include <cmath>

#include <fast_float/fast_float.h>

namespace {

// Returns the end of the number at `start`, or nullptr. Overflow gives infinity, and underflow 0.
const char *parse(const char *start, const char *end, char decimal, double &value) {
    const fast_float::parse_options options{fast_float::chars_format::general, decimal};
    const auto result = fast_float::from_chars_advanced(start, end, value, options);
    return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}

// Pixels and counts are short whole numbers, which need none of fast_float's rounding.
const char *parse_digits(const char *at, const char *end, double &value) {
    constexpr ptrdiff_t most_digits = 4;
    const char *const stop = end - at > most_digits ? at + most_digits : end;
    int whole = 0;
    for (; at < stop && *at >= '0' && *at <= '9'; at++) whole = whole * 10 + (*at - '0');
    value = whole;
    return at;
}

} // namespace

bool qdp_csv_parse_float(const char *start, const char *end, char decimal, double *out) {
    return start < end && parse(start, end, decimal, *out) == end;
}

// It is flattened because a call to fast_float costs as much as parsing a short number.
[[gnu::flatten]] int64_t qdp_csv_parse_floats(qdp_csv_cursor *cursor, char decimal, int64_t count,
                                              double *out) {
    const char *at = cursor->at, *const end = cursor->end;
    const char delimiter = cursor->delimiter;
    const auto ends_cell = [=](const char *stop) { return stop == end || *stop == delimiter; };
    int64_t taken = 0;
    for (; taken < count && at; taken++) {
        const char *start = at;
        while (start < end && *start == ' ') start++;
        double value = 0;
        const char *stop = parse_digits(start, end, value);
        if (stop == start || !ends_cell(stop)) {
            stop = parse(start, end, decimal, value);
            if (!stop || !ends_cell(stop) || std::isnan(value)) break;
        }
        out[taken] = value;
        at = stop == end ? nullptr : stop + 1;
    }
    cursor->at = at;
    return taken;
}

char *qdp_csv_format_float(double value, bool single, char *out) {
    char *const end = out + QDP_CSV_MOST_NUMBER_BYTES;
    return single ? std::to_chars(out, end, static_cast<float>(value)).ptr
                  : std::to_chars(out, end, value).ptr;
}
