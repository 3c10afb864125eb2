/* Arithmetic, reductions and matrices on buffers. */
#include "bind/bind.h"

/* A number, a Buffer, or a table, which is replaced on the stack by a Buffer. */
static void convert_value(lua_State *L, int index) {
    if (lua_istable(L, index)) bind_check_data(L, index);
    else if (lua_type(L, index) != LUA_TNUMBER && !bind_is(L, index, &bind_buffer_type))
        bind_wrong_value(L, index, "an operand", "a Buffer, a number or a table of numbers");
}

static qdp_array_value check_value(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TNUMBER)
        return (qdp_array_value){.number = lua_tonumber(L, index)};
    return (qdp_array_value){.buffer = bind_check_buffer(L, index)};
}

/* The device whose memory a call is likely to need. */
static qdp_device *device_for(const qdp_call *call, const qdp_buffer *a, const qdp_buffer *b) {
    if (call->stream) return qdp_stream_device(call->stream);
    if (a && bind_device_of(a) != qdp_cpu()) return bind_device_of(a);
    return b ? bind_device_of(b) : qdp_cpu();
}

static qdp_call check_call(lua_State *L, int options) {
    BIND_ALLOW_OPTIONS(L, options, "stream", "out");
    return bind_call_options(L, options);
}

/* The arguments are the operands, and then the options. */
static int apply(lua_State *L, qdp_operation operation, int operands) {
    const int options = operands + 1;
    lua_settop(L, options);
    for (int i = 1; i <= operands; i++) convert_value(L, i);
    qdp_buffer **result = bind_new_buffer(L);
    const qdp_array_value a = check_value(L, 1), b = check_value(L, operands);
    const qdp_call call = check_call(L, options);
    BIND_ALLOCATE(L, device_for(&call, a.buffer, b.buffer),
                  qdp_apply(operation, a, b, &call, result, &err));
    return bind_result(L, options);
}

#define OPERATOR(name, operation)                                                                  \
    BIND_FUNCTION(name) { return apply(L, operation, 2); }                                         \
    BIND_METHOD(bind_buffer_type, __##name) { return apply(L, operation, 2); }
OPERATOR(add, QDP_MATH_ADD)
OPERATOR(sub, QDP_MATH_SUB)
OPERATOR(mul, QDP_MATH_MUL)
OPERATOR(div, QDP_MATH_DIV)
OPERATOR(pow, QDP_MATH_POW)

BIND_METHOD(bind_buffer_type, __unm) {
    lua_settop(L, 1); /* Lua gives the operand twice */
    return apply(L, QDP_MATH_NEG, 1);
}

BIND_METHOD(bind_buffer_type, conj) {
    bind_check_buffer(L, 1);
    return apply(L, QDP_MATH_CONJ, 1);
}

/* native.math(name, buffer, options), for the functions of qdp.math */
BIND_FUNCTION(math) {
    static const char *const names[] = {"abs", "sqrt", "exp",  "log",  "sin",  "cos",
                                        "tan", "asin", "acos", "atan", "tanh", NULL};
    const int function = luaL_checkoption(L, 1, NULL, names);
    lua_remove(L, 1);
    return apply(L, (qdp_operation)(QDP_MATH_ABS + function), 1);
}

typedef struct {
    qdp_array_value a, b;
    double atol, rtol;
} comparison;

/* The arguments are two values and the options. The defaults are NumPy's. */
static comparison check_comparison(lua_State *L) {
    BIND_ALLOW_OPTIONS(L, 3, "atol", "rtol");
    return (comparison){check_value(L, 1), check_value(L, 2),
                        bind_number_option(L, 3, "atol", 1e-8),
                        bind_number_option(L, 3, "rtol", 1e-5)};
}

BIND_FUNCTION(allclose) {
    lua_settop(L, 3);
    convert_value(L, 1), convert_value(L, 2);
    const comparison c = check_comparison(L);
    bool close = false;
    BIND_ALLOCATE(L, device_for(&(qdp_call){0}, c.a.buffer, c.b.buffer),
                  qdp_allclose(c.a, c.b, c.atol, c.rtol, &close, &err));
    lua_pushboolean(L, close);
    return 1;
}

BIND_FUNCTION(excess) {
    lua_settop(L, 3);
    convert_value(L, 1), convert_value(L, 2);
    qdp_buffer **result = bind_new_buffer(L);
    const comparison c = check_comparison(L);
    BIND_ALLOCATE(L, device_for(&(qdp_call){0}, c.a.buffer, c.b.buffer),
                  qdp_excess(c.a, c.b, c.atol, c.rtol, NULL, result, &err));
    return 1;
}

/* The arguments are the buffer, the axis if there is one, and the options. */
static int reduce(lua_State *L, qdp_reduction reduction) {
    const int options = lua_istable(L, 2) && lua_isnoneornil(L, 3) && !lua_objlen(L, 2) ? 2 : 3;
    lua_settop(L, 3);
    qdp_buffer **result = bind_new_buffer(L);
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    const int axes = qdp_buffer_layout(buffer)->shape.ndim;
    int axis = QDP_ALL_AXES;
    if (options == 3 && !lua_isnil(L, 2))
        axis = (int)bind_check_integer(L, 2, "the axis", 1, axes) - 1;
    const qdp_call call = check_call(L, options);
    BIND_ALLOCATE(L, device_for(&call, buffer, NULL),
                  qdp_reduce(reduction, buffer, axis, &call, result, &err));
    return bind_result(L, options);
}

BIND_METHOD(bind_buffer_type, sum) { return reduce(L, QDP_REDUCE_SUM); }
BIND_METHOD(bind_buffer_type, mean) { return reduce(L, QDP_REDUCE_MEAN); }
BIND_METHOD(bind_buffer_type, min) { return reduce(L, QDP_REDUCE_MIN); }
BIND_METHOD(bind_buffer_type, max) { return reduce(L, QDP_REDUCE_MAX); }
BIND_METHOD(bind_buffer_type, argmax) { return reduce(L, QDP_REDUCE_ARGMAX_FROM_1); }

typedef qdp_status matrix_call(qdp_buffer *, qdp_buffer *, const qdp_call *, qdp_buffer **,
                               qdp_error *);

static int call_on_two(lua_State *L, matrix_call *function) {
    lua_settop(L, 3);
    bind_check_data(L, 1), bind_check_data(L, 2);
    qdp_buffer **result = bind_new_buffer(L);
    qdp_buffer *a = bind_check_buffer(L, 1), *b = bind_check_buffer(L, 2);
    const qdp_call call = check_call(L, 3);
    BIND_ALLOCATE(L, device_for(&call, a, b), function(a, b, &call, result, &err));
    return bind_result(L, 3);
}

BIND_FUNCTION(matmul) { return call_on_two(L, qdp_matmul); }
BIND_FUNCTION(solve) { return call_on_two(L, qdp_solve); }

BIND_FUNCTION(eigh) {
    lua_settop(L, 2);
    bind_check_data(L, 1);
    qdp_buffer **values = bind_new_buffer(L), **vectors = bind_new_buffer(L);
    qdp_buffer *a = bind_check_buffer(L, 1);
    BIND_ALLOW_OPTIONS(L, 2, "stream");
    const qdp_call call = bind_call_options(L, 2);
    BIND_ALLOCATE(L, device_for(&call, a, NULL), qdp_eigh(a, call.stream, values, vectors, &err));
    return 2;
}

/* native.adam_step(weights, gradient, state, { rate, beta1, beta2, epsilon }, { stream }) */
BIND_FUNCTION(adam_step) {
    lua_settop(L, 5);
    qdp_buffer *gradient = bind_check_data(L, 2);
    qdp_buffer *weights = bind_check_buffer(L, 1), *state = bind_check_buffer(L, 3);
    const qdp_adam_options options = {
        bind_number_option(L, 4, "rate", 0), bind_number_option(L, 4, "beta1", 0),
        bind_number_option(L, 4, "beta2", 0), bind_number_option(L, 4, "epsilon", 0)};
    BIND_ALLOW_OPTIONS(L, 5, "stream");
    BIND_CALL(L, qdp_adam_step(weights, gradient, state, &options, bind_stream_option(L, 5), &err));
    return 0;
}
