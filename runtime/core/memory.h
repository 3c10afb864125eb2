/* Allocations: who has used which bytes, and when they can be given back.
 *
 * A released allocation whose work is pending waits in a graveyard. The stream that the work is on
 * may reuse it at once; any other must wait until that work is done. */
#ifndef QDP_CORE_MEMORY_H
#define QDP_CORE_MEMORY_H

#include "core/check.h"
#include "qdp/exchange.h"

typedef struct qdp_allocation qdp_allocation;

/* A read or write of some bytes. It is a claim of its work until that ends, and from then on a
 * pending use of its allocation. */
typedef struct qdp_use {
    qdp_allocation *allocation; /* retained while it is a claim */
    qdp_region region;
    bool write;
    /* A claim has waited for the uses up to this number. A pending use has a number of its own. */
    uint64_t number;
    qdp_fence *fence;
    struct qdp_use *next;
} qdp_use;

enum {
    QDP_PINNED = 1,   /* host memory that a GPU can reach */
    QDP_OVERHEAD = 2, /* qdp's own, outside the statistics and the limit */
    QDP_FOREIGN = 4,  /* borrowed */
};

struct qdp_allocation {
    atomic_int references;
    qdp_device *device;
    qdp_device *pinned_by;
    unsigned flags;
    void *memory;
    size_t bytes;
    void (*release)(void *owner); /* QDP_FOREIGN */
    void *owner;
    /* The rest is guarded by the core's lock. */
    qdp_use *uses;
    qdp_taint *taints;
    struct qdp_mark *marks; /* see meta.c */
    qdp_allocation *next_marked, **marked_link;
    int unrun_writes; /* by captures that are still open */
    bool exposed;     /* a consumer may use it on a stream that we do not know */
    bool immortal;    /* part of another library's graph */
    uint64_t died_after_drain;
    qdp_allocation *next;
};

/* The stream in whose order new memory is valid. All zero for memory that is valid at once. */
typedef struct {
    void *queue;
    uint64_t lane;
} qdp_stream_ref;

/* `bytes` is a double so that a size past 2^64 gets the same refusal. On exhaustion this waits for
 * the device, trims, and tries once more. With a queue, the caller must record a write on it. */
qdp_status qdp_allocate(qdp_device *device, double bytes, unsigned flags, qdp_stream_ref order,
                        qdp_allocation **out, qdp_error *err);
/* Calls `release` itself if it fails. */
qdp_status qdp_allocation_borrow(qdp_device *device, bool pinned, void (*release)(void *),
                                 void *owner, qdp_allocation **out, qdp_error *err);
qdp_allocation *qdp_allocation_retain(qdp_allocation *allocation);
/* Runs no foreign deleter: qdp_collect does. */
void qdp_allocation_release(qdp_allocation *allocation);
/* For an allocation that has just got a use; were it the last reference, a later sweep frees it. */
void qdp_allocation_release_locked(qdp_allocation *allocation);
qdp_status qdp_out_of_memory(qdp_device *device, double bytes, qdp_error *err);
uint64_t qdp_free_bytes(qdp_device *device);

/* Makes a queue of `device`, or the host with none, wait for the uses that conflict with this. */
qdp_status qdp_use_await(qdp_use *use, qdp_device *device, qdp_stream_ref order, qdp_error *err);
/* Turns a claim into a use that is pending until `fence`, or frees it with NULL. The claim's
 * reference to its allocation stays the caller's. */
void qdp_use_commit_locked(qdp_use *claim, qdp_fence *fence);

/* Waits for all work on the device, and frees what was waiting for it. */
qdp_status qdp_drain(qdp_device *device, qdp_error *err);
void qdp_trim_caches(qdp_device *device);

/* Between these two, which nest, this thread holds a stream and runs no foreign deleter. */
void qdp_hold_deleters(void);
void qdp_allow_deleters(void);

#endif
