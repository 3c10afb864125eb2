/* The module qdp._core. */
#include "glue.h"

static qdp_py_function *functions;

void qdp_py_register(qdp_py_function *function) {
    function->next = functions;
    functions = function;
}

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
    for (qdp_py_function *function = functions; ok && function; function = function->next)
        ok = PyModule_AddFunctions(module, function->table) == 0;
    if (!ok) Py_CLEAR(module);
    return module;
}
