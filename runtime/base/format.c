#include "base/format.h"

#include <inttypes.h>
#include <stdio.h>

qdp_short_text qdp_format_count(int64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    qdp_short_text out = {{0}};
    char *end = out.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0 && digits[i - 1] != '-') *end++ = ',';
        *end++ = digits[i];
    }
    return out;
}

qdp_short_text qdp_format_duration(double seconds) {
    qdp_short_text out;
    const int whole = seconds < 2e9 ? (int)seconds : 2000000000;
    if (seconds < 1) {
        const int tenths = (int)(seconds * 1e4);
        snprintf(out.text, sizeof out.text, "%d.%d ms", tenths / 10, tenths % 10);
    } else if (seconds < 60) {
        snprintf(out.text, sizeof out.text, "%d.%d s", whole, (int)(seconds * 10) % 10);
    } else if (seconds < 3600) {
        snprintf(out.text, sizeof out.text, "%d min %02d s", whole / 60, whole % 60);
    } else {
        snprintf(out.text, sizeof out.text, "%d h %02d min", whole / 3600, whole / 60 % 60);
    }
    return out;
}

qdp_size_text qdp_format_size(double bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    qdp_size_text size;
    double scaled = bytes;
    int unit = -1;
    for (; scaled >= 1024 && unit < 5; unit++) scaled /= 1024;
    if (bytes > 1e300) { /* the size of a wide state is past a double's range */
        (void)snprintf(size.text, sizeof size.text, "over 1e+300 bytes");
    } else if (unit < 0 || scaled >= 1024) {
        (void)snprintf(size.text, sizeof size.text, unit < 0 ? "%.0f bytes" : "%.0e bytes", bytes);
    } else { /* by hand, since printf's decimal point follows the locale */
        const int hundredths = (int)(scaled * 100 + 0.5);
        (void)snprintf(size.text, sizeof size.text, "%d.%02d %s", hundredths / 100,
                       hundredths % 100, units[unit]);
    }
    return size;
}
