/* The module qdp._core. */
#include "glue.h"

static PyMethodDef *const tables[] = {
    qdp_py_device_functions,  qdp_py_stream_functions,   qdp_py_event_functions,
    qdp_py_graph_functions,   qdp_py_buffer_functions,   qdp_py_dlpack_functions,
    qdp_py_recipe_functions,  qdp_py_source_functions,   qdp_py_writer_functions,
    qdp_py_scaler_functions,  qdp_py_pipeline_functions, qdp_py_measure_functions,
    qdp_py_options_functions,
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "qdp._core",
    .m_doc = "libqdp's C API, as plain functions over handles.",
    .m_size = -1,
};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    bool ok = qdp_py_init_calls(module) &&
              PyModule_AddStringConstant(module, "version", qdp_version()) == 0;
    for (size_t i = 0; ok && i < sizeof tables / sizeof tables[0]; i++)
        ok = PyModule_AddFunctions(module, tables[i]) == 0;
    if (!ok) Py_CLEAR(module);
    return module;
}
