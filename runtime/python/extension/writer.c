/* Writing files. The Python layer lets one thread at a time use each writer. */
#include "glue.h"

static void release(void *writer) { qdp_writer_close(writer); }
static const qdp_py_kind kind = {"qdp.Writer", release};

static int to_writer(PyObject *object, void *out) {
    return qdp_py_unwrap(&kind, object, false, out);
}

QDP_PY_FUNCTION(save) {
    const char *path, *format;
    qdp_buffer *buffer;
    return qdp_py_none_if(PyArg_ParseTuple(args, "yzO&", &path, &format, qdp_py_buffer, &buffer) &&
                          QDP_PY_CALL(qdp_save(path, format, buffer, &err)));
}

QDP_PY_FUNCTION(protect_file) {
    const char *path;
    return qdp_py_none_if(PyArg_ParseTuple(args, "y", &path) &&
                          QDP_PY_CALL(qdp_protect_file(path, &err)));
}

QDP_PY_FUNCTION(writer_open) {
    const char *path, *meta;
    qdp_writer *writer;
    if (!PyArg_ParseTuple(args, "yz", &path, &meta) ||
        !QDP_PY_CALL(qdp_writer_open(path, meta, &writer, &err)))
        return NULL;
    return qdp_py_handle(&kind, writer);
}

QDP_PY_FUNCTION(writer_append) {
    qdp_writer *writer;
    qdp_buffer *buffer;
    qdp_stream *stream;
    return qdp_py_none_if(PyArg_ParseTuple(args, "O&O&O&", to_writer, &writer, qdp_py_buffer,
                                           &buffer, qdp_py_maybe_stream, &stream) &&
                          QDP_PY_CALL(qdp_writer_append(writer, buffer, stream, &err)));
}

QDP_PY_FUNCTION(writer_commit) {
    qdp_writer *writer;
    return qdp_py_none_if(PyArg_ParseTuple(args, "O&", to_writer, &writer) &&
                          QDP_PY_CALL(qdp_writer_commit(writer, &err)));
}
