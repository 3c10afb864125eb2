/* Element types: their names, sizes and DLPack codes. */
#include <stdio.h>
#include <string.h>

#include "base/element.h"

/* The values of DLDataTypeCode. They are repeated here because older dlpack.h headers lack some. */
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 };

static const struct {
    const char *name;
    uint8_t size, code;
} dtypes[QDP_DTYPE_COUNT] = {
    [QDP_BOOL] = {"bool", 1, DL_BOOL},
    [QDP_INT8] = {"int8", 1, DL_INT},
    [QDP_INT16] = {"int16", 2, DL_INT},
    [QDP_INT32] = {"int32", 4, DL_INT},
    [QDP_INT64] = {"int64", 8, DL_INT},
    [QDP_UINT8] = {"uint8", 1, DL_UINT},
    [QDP_UINT16] = {"uint16", 2, DL_UINT},
    [QDP_UINT32] = {"uint32", 4, DL_UINT},
    [QDP_UINT64] = {"uint64", 8, DL_UINT},
    [QDP_FLOAT16] = {"float16", 2, DL_FLOAT},
    [QDP_BFLOAT16] = {"bfloat16", 2, DL_BFLOAT},
    [QDP_FLOAT32] = {"float32", 4, DL_FLOAT},
    [QDP_FLOAT64] = {"float64", 8, DL_FLOAT},
    [QDP_COMPLEX64] = {"complex64", 8, DL_COMPLEX},
    [QDP_COMPLEX128] = {"complex128", 16, DL_COMPLEX},
};

size_t qdp_dtype_size(qdp_dtype dtype) { return dtypes[dtype].size; }
const char *qdp_dtype_name(qdp_dtype dtype) { return dtypes[dtype].name; }
bool qdp_dtype_is_complex(qdp_dtype dtype) { return dtypes[dtype].code == DL_COMPLEX; }

qdp_status qdp_dtype_parse(const char *name, qdp_dtype *out, qdp_error *err) {
    char known[QDP_DTYPE_COUNT * 12];
    int used = 0;
    for (int i = 0; i < QDP_DTYPE_COUNT; i++) {
        if (strcmp(name, dtypes[i].name) == 0) {
            *out = (qdp_dtype)i;
            return QDP_OK;
        }
        used += snprintf(known + used, sizeof known - (size_t)used, "%s%s", i ? ", " : "",
                         dtypes[i].name);
    }
    return qdp_fail(err, QDP_EINVAL, "unknown dtype '%s'; the dtypes are %s", name, known);
}

/* Loads and stores go through an aligned copy, since `element` may lie anywhere in a file's
 * bytes. */
typedef union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32[2];
    double f64[2];
} any_element;

void qdp_dtype_load(qdp_dtype dtype, const void *element, double value[2]) {
    any_element copy = {.f64 = {0, 0}};
    memcpy(&copy, element, dtypes[dtype].size);
    value[0] = qdp_load_real(&copy, dtype, 0);
    value[1] = qdp_load_imag(&copy, dtype, 0);
}

void qdp_dtype_store(qdp_dtype dtype, void *element, const double value[2]) {
    any_element copy;
    qdp_store(&copy, dtype, 0, value[0], value[1]);
    memcpy(element, &copy, dtypes[dtype].size);
}

void qdp_dtype_to_dlpack(qdp_dtype dtype, uint8_t *code, uint8_t *bits) {
    *code = dtypes[dtype].code;
    *bits = (uint8_t)(8 * dtypes[dtype].size);
}

qdp_status qdp_dtype_from_dlpack(uint8_t code, uint8_t bits, uint16_t lanes, qdp_dtype *out,
                                 qdp_error *err) {
    for (int i = 0; i < QDP_DTYPE_COUNT; i++) {
        if (lanes == 1 && dtypes[i].code == code && 8 * dtypes[i].size == bits) {
            *out = (qdp_dtype)i;
            return QDP_OK;
        }
    }
    return qdp_fail(err, QDP_EINVAL, "no dtype has DLPack type code %d, %d bits and %d lanes", code,
                    bits, lanes);
}
