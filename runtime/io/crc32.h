/* The checksum of .dlpack files, zip members and checkpoints. */
#pragma once

#include "base/common.h"

/* Continues zlib's CRC-32, which starts at 0. Large inputs are shared among the worker threads. */
uint32_t qdp_crc32(uint32_t crc, const void *data, size_t size);
