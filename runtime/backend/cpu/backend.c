/* The CPU as a device. A queue is a list of tasks and a thread that runs them in
 * order. Tasks set events and wait for them, and a graph is a list of tasks that was set aside. */
#include <fenv.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/cpu/cpu.h"
#include "base/threads.h"

enum { TRANSFER_PIECE = 4 << 20 };

typedef struct {
    uint64_t recorded,
        reached; /* the numbers of the latest record, and of the latest that has run */
    double time;
} cpu_event;

typedef struct task {
    struct task *next;
    enum { RUN, SET, AWAIT } kind;
    cpu_event *event;
    uint64_t record;
    void (*run)(const void *args);
    size_t args_bytes;
    alignas(max_align_t) char args[];
} task;

typedef struct {
    task *first, *last;
} task_list;

typedef struct cpu_queue {
    uint64_t id;
    task_list tasks; /* the one that is running stays first, so that a forked child runs it again */
    task_list *graph;
    uint64_t submitted, finished;
    bool has_thread, closed;
    pthread_cond_t wake;
    struct cpu_queue *next;
} cpu_queue;

/* Guards all queues and events. Tasks run without it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress; /* an event was set or a queue ran dry */
static cpu_queue *queues;
static bool forked; /* queues may have tasks and no thread */
static _Thread_local bool runs_on_caller;

static void append(task_list *list, task *t) {
    t->next = NULL;
    if (list->first) list->last->next = t;
    else list->first = t;
    list->last = t;
}

static void set_event(cpu_event *event, uint64_t record) {
    if (record < event->reached) return;
    event->reached = record;
    event->time = qdp_now();
    pthread_cond_broadcast(&progress);
}

static void destroy(cpu_queue *queue) {
    cpu_queue **link = &queues;
    while (*link != queue) link = &(*link)->next;
    *link = queue->next;
    pthread_cond_destroy(&queue->wake);
    free(queue);
}

static void run_first(cpu_queue *queue) {
    task *t = queue->tasks.first;
    if (t->kind == RUN) {
        pthread_mutex_unlock(&lock);
        t->run(t->args);
        pthread_mutex_lock(&lock);
    } else if (t->kind == SET) {
        set_event(t->event, t->record);
    } else {
        while (t->event->reached < t->record) pthread_cond_wait(&progress, &lock);
    }
    queue->tasks.first = t->next;
    queue->finished++;
    if (!t->next) pthread_cond_broadcast(&progress);
    free(t);
}

static void *serve(void *argument) {
    cpu_queue *queue = argument;
    pthread_mutex_lock(&lock);
    while (queue->tasks.first || !queue->closed) {
        if (queue->tasks.first) run_first(queue);
        else pthread_cond_wait(&queue->wake, &lock);
    }
    destroy(queue);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static bool ensure_thread(cpu_queue *queue) {
    pthread_t thread;
    if (!queue->has_thread && qdp_thread_start(&thread, "qdp-stream", serve, queue)) {
        pthread_detach(thread);
        queue->has_thread = true;
    }
    return queue->has_thread;
}

/* Takes the lock, and in a forked child first restarts the queues that were at work. */
static void enter(void) {
    pthread_mutex_lock(&lock);
    if (!forked) return;
    forked = false;
    for (cpu_queue *queue = queues; queue; queue = queue->next)
        if (queue->tasks.first && !ensure_thread(queue)) forked = true;
}

static qdp_status leave(qdp_status status) {
    pthread_mutex_unlock(&lock);
    return status;
}

/* Copies `model` and its arguments into the queue. The lock is held. */
static qdp_status submit(cpu_queue *queue, const task *model, const void *args, qdp_error *err) {
    if (!queue->graph && !ensure_thread(queue))
        return qdp_fail(err, QDP_ENOMEM, "the system refused a thread for a CPU stream");
    task *t = malloc(sizeof *t + model->args_bytes);
    if (!t) return qdp_no_host_memory(err);
    *t = *model;
    if (args) memcpy(t->args, args, model->args_bytes);
    if (queue->graph) {
        append(queue->graph, t);
    } else {
        append(&queue->tasks, t);
        queue->submitted++;
        pthread_cond_signal(&queue->wake);
    }
    return QDP_OK;
}

bool qdp_run_kernels_on_caller(bool on) {
    const bool before = runs_on_caller;
    runs_on_caller = on;
    return before;
}

/* The caller may round differently or flush small numbers to zero, which must change no bit. */
static void run_on_caller(const qdp_kernel *kernel, const void *args) {
    fenv_t callers;
    (void)fegetenv(&callers);
    (void)fesetenv(FE_DFL_ENV);
    kernel->cpu(args);
    (void)fesetenv(&callers);
}

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void after_fork(void) { pthread_mutex_unlock(&lock); }

static void after_fork_in_child(void) {
    qdp_cond_init(&progress);
    for (cpu_queue *queue = queues; queue; queue = queue->next) {
        pthread_cond_init(&queue->wake, NULL);
        queue->has_thread = false;
    }
    forked = true;
    after_fork();
}

QDP_GUARD_INNER_LOCK static void initialise(void) {
    qdp_cond_init(&progress);
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* The entries of the table. The CPU has no use for `context`, nor for some other arguments. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static qdp_status open_cpu(int ordinal, qdp_hardware *out, qdp_error *err) {
    const long cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
    *out = (qdp_hardware){.traits = {.ordinal = -1,
                                     .processors = qdp_thread_count(),
                                     .cache_bytes = cache > 0 ? (size_t)cache : 512 << 10}};
    qdp_system_model(out->model, sizeof out->model);
    return QDP_OK;
}

static qdp_status allocate(void *context, size_t bytes, void *queue, void **out, qdp_error *err) {
    *out = qdp_heap_allocate(context, bytes);
    return *out ? QDP_OK : QDP_ENOMEM;
}

static void deallocate(void *context, void *memory, size_t bytes, void *queue) {
    qdp_heap_deallocate(context, memory, bytes);
}

static qdp_status queue_open(void *context, int priority, void **out, qdp_error *err) {
    static uint64_t last_id = UINT64_C(1) << 63; /* CUDA numbers its streams from the bottom */
    cpu_queue *queue = calloc(1, sizeof *queue);
    if (!queue) return qdp_no_host_memory(err);
    pthread_cond_init(&queue->wake, NULL);
    enter();
    queue->id = ++last_id;
    queue->next = queues;
    *out = queues = queue;
    return leave(QDP_OK);
}

static void queue_close(void *context, void *handle) {
    cpu_queue *queue = handle;
    enter();
    queue->closed = true;
    if (queue->has_thread) pthread_cond_signal(&queue->wake);
    else if (!queue->tasks.first) destroy(queue);
    leave(QDP_OK);
}

static qdp_status queue_state(void *context, void *handle, qdp_queue_state *out, qdp_error *err) {
    const cpu_queue *queue = handle;
    enter();
    *out = (qdp_queue_state){queue->id, queue->graph != NULL};
    return leave(QDP_OK);
}

static qdp_status queue_idle(void *context, void *handle, bool *idle, qdp_error *err) {
    enter();
    *idle = !((cpu_queue *)handle)->tasks.first;
    return leave(QDP_OK);
}

static void queue_drain(void *context, void *handle) {
    const cpu_queue *queue = handle;
    enter();
    for (const uint64_t goal = queue->submitted; queue->finished < goal;)
        pthread_cond_wait(&progress, &lock);
    leave(QDP_OK);
}

/* Every CPU queue is qdp's own, and the core has already waited for their fences. */
static qdp_status drain(void *context, qdp_error *err) { return QDP_OK; }

static qdp_status queue_wait(void *context, void *handle, void *opaque, qdp_error *err) {
    cpu_event *event = opaque;
    enter();
    const task model = {.kind = AWAIT, .event = event, .record = event->recorded};
    return leave(event->reached < event->recorded ? submit(handle, &model, NULL, err) : QDP_OK);
}

static qdp_status launch(void *context, void *handle, const qdp_kernel *kernel, const void *args,
                         qdp_error *err) {
    cpu_queue *queue = handle;
    const task model = {.kind = RUN, .run = kernel->cpu, .args_bytes = kernel->args_bytes};
    enter();
    if (!runs_on_caller || queue->tasks.first || queue->graph)
        return leave(submit(queue, &model, args, err));
    leave(QDP_OK);
    run_on_caller(kernel, args);
    return QDP_OK;
}

static qdp_status capture_begin(void *context, void *handle, qdp_error *err) {
    task_list *graph = calloc(1, sizeof *graph);
    if (!graph) return qdp_no_host_memory(err);
    enter();
    ((cpu_queue *)handle)->graph = graph;
    return leave(QDP_OK);
}

static qdp_status capture_end(void *context, void *handle, void **graph, qdp_error *err) {
    cpu_queue *queue = handle;
    enter();
    *graph = queue->graph;
    queue->graph = NULL;
    return leave(QDP_OK);
}

static qdp_status graph_launch(void *context, void *graph, void *handle, qdp_error *err) {
    qdp_status status = QDP_OK;
    enter();
    for (const task *t = ((task_list *)graph)->first; t && status == QDP_OK; t = t->next)
        status = submit(handle, t, t->args, err);
    return leave(status);
}

static void graph_close(void *context, void *graph) {
    for (task *t = ((task_list *)graph)->first, *next; t; t = next) {
        next = t->next;
        free(t);
    }
    free(graph);
}

static qdp_status event_open(void *context, bool timing, void **out, qdp_error *err) {
    cpu_event *event = calloc(1, sizeof *event);
    if (!event) return qdp_no_host_memory(err);
    *out = event;
    return QDP_OK;
}

static qdp_status event_record(void *context, void *opaque, void *handle, qdp_error *err) {
    cpu_event *event = opaque;
    cpu_queue *queue = handle;
    enter();
    const task model = {.kind = SET, .event = event, .record = event->recorded + 1};
    qdp_status status = QDP_OK;
    if (queue->tasks.first) status = submit(queue, &model, NULL, err);
    else set_event(event, model.record);
    if (status == QDP_OK) event->recorded = model.record;
    return leave(status);
}

static qdp_status event_wait(void *context, void *opaque, double seconds, bool *done,
                             qdp_error *err) {
    const cpu_event *event = opaque;
    enter();
    const double end = seconds > 0 ? qdp_now() + seconds : 0;
    for (bool waiting = seconds > 0; waiting && event->reached < event->recorded;)
        waiting = qdp_cond_wait_until(&progress, &lock, end);
    *done = event->reached == event->recorded;
    return leave(QDP_OK);
}

static qdp_status event_elapsed(void *context, void *start, void *stop, double *ms,
                                qdp_error *err) {
    enter();
    *ms = 1e3 * (((cpu_event *)stop)->time - ((cpu_event *)start)->time);
    return leave(QDP_OK);
}

typedef struct {
    char *to;
    const char *from;
    size_t bytes;
} transfer_args;

static void transfer_piece(void *context, int64_t piece, int slot) {
    const transfer_args *args = context;
    const size_t at = (size_t)piece * TRANSFER_PIECE, left = args->bytes - at;
    memcpy(args->to + at, args->from + at, left < TRANSFER_PIECE ? left : TRANSFER_PIECE);
}

static void run_transfer(const void *packed) {
    transfer_args args = *(const transfer_args *)packed;
    qdp_parallel_for((int64_t)((args.bytes + TRANSFER_PIECE - 1) / TRANSFER_PIECE), transfer_piece,
                     &args);
}

static qdp_status transfer(void *context, void *queue, void *to, const void *from, size_t bytes,
                           qdp_error *err) {
    static const qdp_kernel kernel = {"transfer", sizeof(transfer_args), run_transfer, NULL};
    return launch(context, queue, &kernel, &(transfer_args){to, from, bytes}, err);
}

/* NOLINTEND(misc-unused-parameters) */

const qdp_backend qdp_cpu_backend = {
    .open = open_cpu,
    .drain = drain,
    .allocate = allocate,
    .deallocate = deallocate,
    .host_allocate = qdp_heap_allocate,
    .host_deallocate = qdp_heap_deallocate,
    .trim = qdp_heap_trim,
    .memory_info = qdp_heap_info,
    .spare_bytes = qdp_heap_spare_bytes,
    .queue_open = queue_open,
    .queue_close = queue_close,
    .queue_state = queue_state,
    .queue_idle = queue_idle,
    .queue_drain = queue_drain,
    .queue_wait = queue_wait,
    .event_open = event_open,
    .event_record = event_record,
    .event_wait = event_wait,
    .event_elapsed = event_elapsed,
    .launch = launch,
    .transfer = transfer,
    .capture_begin = capture_begin,
    .capture_end = capture_end,
    .graph_launch = graph_launch,
    .graph_close = graph_close,
};
