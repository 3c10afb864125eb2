/* The copy that fills the staging ring, at every kind of length and from any address. */
#include "base/bulk_copy.h"
#include "expect.h"

enum { BLOCK = 16 << 10, ROOM = 4 * BLOCK, START = 64 };

int main(void) {
    static _Alignas(64) unsigned char from[ROOM], to[ROOM];
    for (size_t i = 0; i < ROOM; i++) from[i] = (unsigned char)(1 + i % 251);
    const size_t lengths[] = {0, 1, 65, BLOCK - 1, BLOCK, BLOCK + 1, 3 * BLOCK + 77};
    for (size_t n = 0; n < sizeof lengths / sizeof *lengths; n++) {
        for (size_t shift = 0; shift < 64; shift += 7) {
            memset(to, 0, ROOM);
            qdp_bulk_copy(to + START, from + shift, lengths[n]);
            for (size_t i = 0; i < ROOM; i++)
                EXPECT(to[i] ==
                       (i >= START && i - START < lengths[n] ? from[i - START + shift] : 0));
        }
    }
    return 0;
}
