#include "base/threads.h"

#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/address_space.h"

enum {
    MAX_THREADS = 256,
    ARENA_BYTES = 64 << 20, /* the address space that glibc's malloc reserves for a thread */
    OTHER_THREADS = 8,      /* roughly, those of streams, readers and writers */
    SHARE_OF_SPACE =
        8, /* stacks may take an eighth of a limited address space, and so may arenas */
};
static const double SPIN_SECONDS = 200e-6;

/* One call of qdp_parallel_for. It lives on its caller's stack. */
typedef struct loop {
    qdp_parallel_body *body;
    void *context;
    int64_t count;
    _Atomic int64_t next_index;
    int slots_given;    /* guarded by the pool's lock */
    atomic_int helpers; /* changed only under that lock */
    struct loop *next;
} loop;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
    loop *loops;
    int workers;
} pool = {PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
          NULL, 0};

static atomic_int loops_posted;
static _Thread_local bool own_thread;

bool qdp_on_own_thread(void) { return own_thread; }

typedef struct {
    const char *name;
    void *(*body)(void *);
    void *context;
} thread_start;

static void *thread_main(void *argument) {
    const thread_start start = *(thread_start *)argument;
    free(argument);
    own_thread = true;
    (void)pthread_setname_np(pthread_self(), start.name);
    return start.body(start.context);
}

bool qdp_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *context) {
    thread_start *start = malloc(sizeof *start);
    if (!start) return false;
    *start = (thread_start){name, body, context};
    sigset_t all, before; /* a new thread inherits its maker's mask */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(thread, NULL, thread_main, start) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started) free(start);
    return started;
}

void qdp_cond_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool qdp_cond_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double time) {
    const struct timespec until = {(time_t)time, (long)((time - (double)(time_t)time) * 1e9)};
    return pthread_cond_timedwait(condition, lock, &until) == 0;
}

/* Under a limit on the address space, the stacks and arenas of a thread for each of many cores
 * would leave nothing for the work. So there are fewer threads, and they share arenas. */
static long fit_address_space(long threads) {
    const uint64_t share = qdp_address_space_left() / SHARE_OF_SPACE;
    const uint64_t arenas = share / ARENA_BYTES, stacks = share / qdp_thread_stack_bytes();
    if (arenas < (uint64_t)(threads + OTHER_THREADS)) (void)mallopt(M_ARENA_MAX, 1 + (int)arenas);
    return stacks < (uint64_t)threads ? 1 + (long)stacks : threads;
}

int qdp_thread_count(void) {
    static atomic_int known;
    if (known) return known;
    const char *wanted = getenv("QDP_THREADS");
    long count = wanted ? strtol(wanted, NULL, 10) : 0;
    if (count < 1) {
        cpu_set_t allowed;
        count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : sysconf(_SC_NPROCESSORS_ONLN);
    }
    if (count < 1) count = 1;
    /* Callers size their scratch by the count, so the first thread to find one decides it. */
    atomic_compare_exchange_strong(
        &known, &(int){0}, (int)fit_address_space(count > MAX_THREADS ? MAX_THREADS : count));
    return known;
}

static void take_part(loop *l, int slot) {
    for (int64_t i; (i = l->next_index++) < l->count;) l->body(l->context, i, slot);
}

/* Watches a number for a moment, and returns whether it changed. Waking a thread takes a good part
 * of a short loop's time, so one that will soon be needed does not go to sleep. */
static bool changes_soon(const atomic_int *number, int from) {
    for (const double end = qdp_now() + SPIN_SECONDS; qdp_now() < end; sched_yield())
        if (*number != from) return true;
    return false;
}

static void *worker_main(void *unused) {
    (void)unused;
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        loop *l = pool.loops;
        while (l && l->next_index >= l->count) l = l->next;
        if (!l) {
            const int seen = loops_posted;
            pthread_mutex_unlock(&pool.lock);
            changes_soon(&loops_posted, seen);
            pthread_mutex_lock(&pool.lock);
            if (loops_posted == seen) pthread_cond_wait(&pool.posted, &pool.lock);
            continue;
        }
        /* A worker leaves a loop only when no index is left, so it never takes a second slot. */
        const int slot = l->slots_given++;
        l->helpers++;
        pthread_mutex_unlock(&pool.lock);
        take_part(l, slot);
        pthread_mutex_lock(&pool.lock);
        if (--l->helpers == 0) pthread_cond_broadcast(&pool.left);
    }
    return NULL;
}

static loop **link_to(const loop *l) {
    loop **link = &pool.loops;
    while (*link != l) link = &(*link)->next;
    return link;
}

void qdp_parallel_for(int64_t count, qdp_parallel_body *body, void *context) {
    loop l = {.body = body, .context = context, .count = count, .slots_given = 1};
    const int helpers = qdp_thread_count() - 1;
    if (count < 2 || helpers == 0) {
        take_part(&l, 0);
        return;
    }
    pthread_mutex_lock(&pool.lock);
    /* Where the system refuses a thread, the others do its share. */
    for (pthread_t t; pool.workers < helpers && qdp_thread_start(&t, "qdp-pool", worker_main, NULL);
         pool.workers++)
        pthread_detach(t);
    *link_to(NULL) = &l; /* last, so that a loop is not kept waiting by one nested in it */
    loops_posted++;
    pthread_mutex_unlock(&pool.lock);
    if (count > helpers) pthread_cond_broadcast(&pool.posted);
    else
        for (int64_t i = 1; i < count; i++) pthread_cond_signal(&pool.posted);

    take_part(&l, 0);
    for (int busy; (busy = l.helpers) && changes_soon(&l.helpers, busy);) continue;

    pthread_mutex_lock(&pool.lock);
    *link_to(&l) = l.next;
    while (l.helpers) pthread_cond_wait(&pool.left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

static void before_fork(void) { pthread_mutex_lock(&pool.lock); }
static void after_fork(void) { pthread_mutex_unlock(&pool.lock); }

static void after_fork_in_child(void) {
    pool.loops = NULL;
    pool.workers = 0;
    pthread_cond_init(&pool.posted, NULL);
    pthread_cond_init(&pool.left, NULL);
    after_fork();
}

QDP_GUARD_INNER_LOCK static void guard_pool(void) {
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}
