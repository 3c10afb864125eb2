/* The progress bar. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/format.h"
#include "qdp/trace.h"

static const double FIRST_DRAW_SECONDS = 0.5, REDRAW_SECONDS = 0.1;
enum { LEAST_CELLS = 8, MOST_CELLS = 30 };

static atomic_bool quiet_process;

void qdp_set_quiet(bool quiet) { quiet_process = quiet; }
bool qdp_is_quiet(void) { return quiet_process; }

static bool can_redraw(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
}

static bool wants_colour(void) {
    const char *no_colour = getenv("NO_COLOR");
    return !no_colour || !*no_colour;
}

static int terminal_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

qdp_progress qdp_progress_begin(const char *unit, int64_t done, int64_t total) {
    const double now = qdp_now();
    return (qdp_progress){.unit = unit,
                          .total = total,
                          .done_before = done,
                          .started = now,
                          .next_draw = now + FIRST_DRAW_SECONDS,
                          .enabled = !quiet_process && can_redraw()};
}

static void draw_cells(int cells, double fraction) {
    static const char full[MOST_CELLS + 1] = "##############################";
    const int filled = (int)(fraction * cells);
    const bool colour = wants_colour();
    fprintf(stderr, "[%s%.*s%s%*s] ", colour ? "\033[32m" : "", filled, full,
            colour ? "\033[0m" : "", cells - filled, "");
}

void qdp_progress_update(qdp_progress *progress, int64_t done) {
    if (!progress->enabled) return;
    const double now = qdp_now();
    if (now < progress->next_draw || done <= progress->done_before) return;
    progress->next_draw = now + REDRAW_SECONDS;
    progress->drawn = true;

    const double rate = (double)(done - progress->done_before) / (now - progress->started);
    const qdp_short_text count = qdp_format_count(done);
    qdp_short_text each_second = qdp_format_count((int64_t)(rate + 0.5));
    const bool bounded = progress->total >= done;
    const double fraction = bounded ? (double)done / (double)progress->total : 0;
    char text[160];
    if (rate < 10) snprintf(each_second.text, sizeof each_second.text, "%.2g", rate);
    if (bounded)
        snprintf(text, sizeof text, "%3d%%  %s %s  %s/s  %s left", (int)(100 * fraction),
                 count.text, progress->unit, each_second.text,
                 qdp_format_duration((double)(progress->total - done) / rate).text);
    else snprintf(text, sizeof text, "%s %s  %s/s", count.text, progress->unit, each_second.text);

    /* The line must not wrap, or the next carriage return would not reach its start. */
    const int columns = terminal_columns() - 1, room = columns - (int)strlen(text) - 3;
    fputc('\r', stderr);
    if (bounded && room >= LEAST_CELLS) draw_cells(room < MOST_CELLS ? room : MOST_CELLS, fraction);
    fprintf(stderr, "%.*s\033[K", columns, text);
}

void qdp_progress_end(qdp_progress *progress) {
    if (progress->drawn) fputs("\r\033[K", stderr);
    progress->drawn = false;
}
