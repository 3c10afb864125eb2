/* A libFuzzer target for the reader of YAML jobs. It must give a document, or an error that names
 * the file. The job is not run, since it could name any source or script. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "embed/binding.h"

static const char READ[] = "local path = ...\n"
                           "local ok, problem = pcall(require('qdp.yaml').read, path)\n"
                           "assert(ok or problem:sub(1, #path + 1) == path .. ':', problem)\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int read_file(lua_State *L) {
    const int *file = lua_touserdata(L, 1);
    if (luaL_loadstring(L, READ) != 0) lua_error(L);
    lua_pushfstring(L, "/proc/self/fd/%d", *file);
    lua_call(L, 1, 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    qdp_error err;
    int file = memfd_create("job", MFD_CLOEXEC);
    if (file < 0 || write(file, data, size) != (ssize_t)size) abort();
    if (bind_in_new_state(read_file, &file, &err) != QDP_OK) {
        (void)fprintf(stderr, "%s\n", err.text);
        abort();
    }
    close(file);
    return 0;
}
