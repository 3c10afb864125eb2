/* A job's report as text for people. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/format.h"
#include "base/printable.h"
#include "core/device.h"
#include "qdp/pipeline.h"

enum { BAD_ROWS_SHOWN = 8 };

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

static void put_heading(FILE *out, const qdp_report *report) {
    if (!report->ran) fputs("Dry run: ", out);
    if (report->rows < 0) fputs("an unknown number of rows", out);
    else fprintf(out, "%s row%s", qdp_format_count(report->rows).text, plural(report->rows));
    fprintf(out, " of %d qubit%s on %s (%s)", report->qubits, plural(report->qubits),
            qdp_device_name(report->device), qdp_device_model(report->device));
    if (!report->ran) return;
    fprintf(out, " in %s", qdp_format_duration(report->seconds).text);
    if (report->rows == 0 || report->seconds <= 0) return;
    const double share = 1 - (double)report->resumed_rows / (double)report->rows;
    const double pace = share / report->seconds;
    if (report->state_bytes > 0)
        fprintf(out, ", %s/s of states", qdp_format_size(pace * report->state_bytes).text);
    else fprintf(out, ", %s rows/s", qdp_format_count(llround(pace * (double)report->rows)).text);
}

static void put_files(FILE *out, const qdp_report *report) {
    if (report->output) {
        fprintf(out, "\n  output    %s", report->output);
        if (report->output_bytes < 0) fputs(", of a size that `map` decides", out);
        else if (report->rows >= 0)
            fprintf(out, ", %s", qdp_format_size(report->output_bytes).text);
    }
    if (report->labels) fprintf(out, "\n  labels    %s", report->labels);
    if (report->shard.count) {
        fprintf(out, "\n  shard     %" PRId64 "/%" PRId64, report->shard.index,
                report->shard.count);
        if (report->rows > 0)
            fprintf(out, ", rows %s to %s", qdp_format_count(report->first + 1).text,
                    qdp_format_count(report->first + report->rows).text);
    }
    if (report->resumed_rows)
        fprintf(out, "\n  resumed   after %s row%s", qdp_format_count(report->resumed_rows).text,
                plural(report->resumed_rows));
}

static void put_bad_rows(FILE *out, const qdp_report *report) {
    if (report->bad_row_count == 0) return;
    fprintf(out, "\n  bad rows  %s filled with NaN:", qdp_format_count(report->bad_row_count).text);
    for (int64_t i = 0; i < qdp_least(report->bad_row_count, BAD_ROWS_SHOWN); i++)
        fprintf(out, "%s %" PRId64, i ? "," : "", report->bad_rows[i] + 1);
    if (report->bad_row_count > BAD_ROWS_SHOWN) fputs(", ...", out);
}

static void put_stages(FILE *out, const qdp_report *report) {
    if (report->stage_seconds[report->bound] <= 0) return;
    const char *before = "\n  time      ";
    for (qdp_stage stage = 0; stage < QDP_STAGE_COUNT; stage++) {
        if (report->stage_seconds[stage] <= 0) continue;
        fprintf(out, "%s%s %s", before, qdp_stage_name(stage),
                qdp_format_duration(report->stage_seconds[stage]).text);
        before = ", ";
    }
    fprintf(out, "\n  bound by  %s; %s overlapped", qdp_stage_name(report->bound),
            qdp_format_duration(report->overlap_seconds).text);
}

static void put_memory(FILE *out, const qdp_report *report) {
    const int64_t batch = report->rows < 0 ? report->batch : qdp_least(report->batch, report->rows);
    fprintf(out, "\n  batch     %s row%s, on %d stream%s", qdp_format_count(batch).text,
            plural(batch), report->streams, plural(report->streams));
    fprintf(out, "\n  memory    %s on %s, which has %s free",
            qdp_format_size(report->device_memory).text, qdp_device_name(report->device),
            qdp_format_size((double)qdp_device_get_stats(report->device).free_bytes).text);
    if (qdp_is_gpu(report->device))
        fprintf(out, "; %s on the host", qdp_format_size(report->host_memory).text);
}

char *qdp_report_text(const qdp_report *report) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) return NULL;
    put_heading(out, report);
    put_files(out, report);
    put_bad_rows(out, report);
    if (report->ran) put_stages(out, report);
    else put_memory(out, report);
    if (fclose(out) != 0 || !text) {
        free(text);
        return NULL;
    }
    qdp_remove_controls(text);
    return text;
}

void qdp_report_free(qdp_report *report) {
    free(report->output);
    free(report->labels);
    free(report->bad_rows);
    qdp_scaler_release(report->scaler);
    *report = (qdp_report){0};
}
