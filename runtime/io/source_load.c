/* Loads a source's rows into a host buffer. */
#include <stdlib.h>
#include <sys/mman.h>

#include "base/grow.h"
#include "io/metadata.h"
#include "io/parallel.h"
#include "io/source.h"

enum { FIRST_BLOCK_BYTES = 256 << 10, MOST_BLOCK_BYTES = 64 << 20, HUGE_PAGE = 2 << 20 };

static qdp_status new_buffer(const qdp_source_info *info, int64_t rows, qdp_buffer **out,
                             qdp_error *err) {
    qdp_shape shape = info->shape;
    shape.dims[0] = rows;
    const qdp_status status =
        qdp_buffer_empty(qdp_cpu(), info->dtype, shape, false, NULL, out, err);
    return status == QDP_OK ? QDP_OK : qdp_fail_within(err, status, "%s", info->name);
}

static qdp_status load_counted(qdp_source *source, int64_t rows, qdp_labels *labels,
                               qdp_buffer **buffer, qdp_error *err) {
    QDP_TRY(new_buffer(&source->info, rows, buffer, err));
    int64_t count;
    QDP_TRY(qdp_source_read(source, rows, qdp_buffer_layout(*buffer)->data, labels, &count, err));
    if (count == rows) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "%s: the data changed since it was opened", source->info.name);
}

typedef struct {
    struct {
        void *data;
        size_t size;
    } *items;
    int64_t count, rows;
} block_list;

/* Without huge pages, the threads spend longer on page faults than on parsing. */
static void *new_block(size_t size) {
    if (size < HUGE_PAGE) return malloc(size);
    void *block;
    if (posix_memalign(&block, HUGE_PAGE, size) != 0) return NULL;
    (void)madvise(block, size, MADV_HUGEPAGE);
    return block;
}

static qdp_status read_blocks(qdp_source *source, int64_t most, qdp_labels *labels,
                              block_list *blocks, qdp_error *err) {
    const int64_t row_bytes = qdp_most(1, (int64_t)source->info.row_bytes);
    for (int64_t bytes = FIRST_BLOCK_BYTES; blocks->rows < most;
         bytes = qdp_least(4 * bytes, MOST_BLOCK_BYTES)) {
        const int64_t wanted = qdp_least(most - blocks->rows, qdp_most(1, bytes / row_bytes));
        QDP_TRY(qdp_grow((void *)&blocks->items, blocks->count, sizeof *blocks->items, err));
        void *data = new_block((size_t)(wanted * row_bytes));
        if (!data) return qdp_fail_within(err, qdp_no_host_memory(err), "%s", source->info.name);
        blocks->items[blocks->count++].data = data;
        int64_t count;
        QDP_TRY(qdp_source_read(source, wanted, data, labels, &count, err));
        blocks->items[blocks->count - 1].size = (size_t)count * source->info.row_bytes;
        blocks->rows += count;
        if (count < wanted) break;
    }
    return QDP_OK;
}

/* Each block is freed once it is copied, so the data is never in memory twice. */
static qdp_status load_uncounted(qdp_source *source, int64_t most, qdp_labels *labels,
                                 qdp_buffer **buffer, qdp_error *err) {
    block_list blocks = {0};
    qdp_status status = read_blocks(source, most, labels, &blocks, err);
    if (status == QDP_OK) status = new_buffer(&source->info, blocks.rows, buffer, err);
    char *into = status == QDP_OK ? qdp_buffer_layout(*buffer)->data : NULL;
    for (int64_t i = 0; i < blocks.count; i++) {
        if (into) {
            qdp_parallel_copy(into, blocks.items[i].data, blocks.items[i].size);
            into += blocks.items[i].size;
        }
        free(blocks.items[i].data);
    }
    free(blocks.items);
    return status;
}

/* qdp's version is left out, since it describes the file and not the values. */
static qdp_status attach_meta(qdp_buffer *buffer, const char *file_meta, qdp_error *err) {
    char *meta;
    QDP_TRY(qdp_meta_without(file_meta, QDP_VERSION_KEY, &meta, err));
    const qdp_status status = meta ? qdp_buffer_set_meta(buffer, meta, err) : QDP_OK;
    free(meta);
    return status;
}

qdp_status qdp_source_load(qdp_source *source, int64_t most, qdp_labels *labels, qdp_buffer **out,
                           qdp_error *err) {
    const int64_t total = source->info.shape.dims[0];
    if (most < 0) most = INT64_MAX;
    if (total >= 0) most = qdp_least(most, qdp_most(0, total - source->position));
    /* A pipe's header cannot be checked against its size, so memory grows as the rows come. */
    const bool counted = total >= 0 && source->info.repeatable;
    qdp_buffer *buffer = NULL;
    qdp_status status = counted ? load_counted(source, most, labels, &buffer, err)
                                : load_uncounted(source, most, labels, &buffer, err);
    if (status == QDP_OK && source->position == source->info.shape.dims[0])
        status = qdp_source_check_files(source, err);
    if (status == QDP_OK) status = attach_meta(buffer, source->info.meta, err);
    if (status == QDP_OK) *out = buffer;
    else qdp_buffer_release(buffer);
    return status;
}
