/* Tells Lua's collector about the bytes that it cannot see. */
#include <luajit.h>
#include <string.h>

#include "embed/state.h"

/* Host memory is overcommitted, so running out of it cannot be the cue to collect. */
#define LARGEST_HOST_STEP (UINT64_C(256) << 20)
#define SMALLEST_STEP (UINT64_C(16) << 20)

static int collect_all(lua_State *L) {
    lua_gc(L, LUA_GCCOLLECT, 0);
    return 0;
}

/* Compiled traces keep alive the closures that they have called, and so their buffers. It takes two
 * cycles, since what a finalized object referred to is freed in the cycle after it. */
static int collect_thoroughly(lua_State *L) {
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_FLUSH);
    collect_all(L);
    return collect_all(L);
}

static void collect(lua_State *L, lua_CFunction how) {
    bind_state *state = bind_state_of(L);
    if (state->collecting) return;
    state->collecting = true;
    const int outcome = lua_cpcall(L, how, NULL); /* a script's finalizer may raise */
    state->collecting = false;
    if (outcome != 0) lua_error(L);
}

static void pace_device(lua_State *L, qdp_device *device) {
    const int gpu = qdp_device_gpu_index(device);
    bind_pace *pace = &bind_state_of(L)->pace[(gpu + 1) % BIND_PACED_DEVICES];
    if (pace->step == 0) {
        pace->step = qdp_device_get_stats(device).total_bytes / 32;
        if (gpu < 0 && pace->step > LARGEST_HOST_STEP) pace->step = LARGEST_HOST_STEP;
        if (pace->step < SMALLEST_STEP) pace->step = SMALLEST_STEP;
    }
    const uint64_t live = qdp_device_live_bytes(device);
    if (live < pace->baseline) pace->baseline = live;
    if (live - pace->baseline < pace->step) return;
    collect(L, collect_all);
    pace->baseline = qdp_device_live_bytes(device);
}

void bind_pace_collector(lua_State *L, qdp_device *device) {
    if (device && device != qdp_cpu()) pace_device(L, device);
    pace_device(L, qdp_cpu());
}

void bind_pace_streams(lua_State *L, qdp_device *device) {
    enum { STEP = 32 };
    if (++bind_state_of(L)->streams_opened % STEP == 0 &&
        qdp_device_get_stats(device).live_streams > STEP)
        collect(L, collect_all);
}

void bind_collect_garbage(lua_State *L) { collect(L, collect_thoroughly); }

bool bind_reclaim(lua_State *L, qdp_device *device) {
    bind_collect_garbage(L);
    if (device && device != qdp_cpu() && qdp_device_trim(device, NULL) != QDP_OK) return false;
    return qdp_device_trim(qdp_cpu(), NULL) == QDP_OK;
}

void *bind_scratch(lua_State *L, size_t count, size_t size) {
    size_t bytes = 0;
    /* LuaJIT's userdata are smaller than 2 GiB. */
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > INT32_MAX - 1024)
        bind_error(L, "%s is too much for Lua's own memory",
                   qdp_format_size((double)count * (double)size).text);
    luaL_checkstack(L, 1, "scratch memory");
    return memset(lua_newuserdata(L, bytes), 0, bytes);
}
