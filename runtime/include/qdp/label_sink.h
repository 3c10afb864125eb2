/* Writes one label for each row to a .csv or .npy file. The calls behave like qdp_sink's of the
 * same names: the file appears when it is complete, and can be resumed from a mark. Its bytes do
 * not depend on how the labels were split into calls. */
#ifndef QDP_LABEL_SINK_H
#define QDP_LABEL_SINK_H

#include "qdp/io.h"

QDP_BEGIN_API

typedef struct qdp_label_sink qdp_label_sink;

qdp_status qdp_label_sink_open(const char *path, qdp_label_sink **out, qdp_error *err);
/* `name` heads a CSV file's column; NULL gives "label". */
qdp_status qdp_label_sink_begin(qdp_label_sink *sink, const char *name, const qdp_sink_mark *from,
                                qdp_error *err);
qdp_status qdp_label_sink_append(qdp_label_sink *sink, const qdp_labels *labels, qdp_error *err);
qdp_status qdp_label_sink_sync(qdp_label_sink *sink, qdp_sink_mark *mark, qdp_error *err);
qdp_status qdp_label_sink_commit(qdp_label_sink *sink, qdp_error *err);
void qdp_label_sink_close(qdp_label_sink *sink);

QDP_END_API
#endif
