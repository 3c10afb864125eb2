/* The CPU's queues, events and graphs. A queue is a list of tasks and a thread that runs them in
 * order. Tasks set events and wait for them, and a graph is a list of tasks that was set aside. */
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/cpu.h"
#include "base/threads.h"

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

qdp_status qdp_queue_open(void *context, int priority, void **out, qdp_error *err) {
    (void)context, (void)priority;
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

void qdp_queue_close(void *context, void *handle) {
    (void)context;
    cpu_queue *queue = handle;
    enter();
    queue->closed = true;
    if (queue->has_thread) pthread_cond_signal(&queue->wake);
    else if (!queue->tasks.first) destroy(queue);
    leave(QDP_OK);
}

qdp_status qdp_queue_get_state(void *context, void *handle, qdp_queue_state *out, qdp_error *err) {
    (void)context, (void)err;
    const cpu_queue *queue = handle;
    enter();
    *out = (qdp_queue_state){queue->id, queue->graph != NULL};
    return leave(QDP_OK);
}

qdp_status qdp_queue_idle(void *context, void *handle, bool *idle, qdp_error *err) {
    (void)context, (void)err;
    enter();
    *idle = !((cpu_queue *)handle)->tasks.first;
    return leave(QDP_OK);
}

void qdp_queue_drain(void *context, void *handle) {
    (void)context;
    const cpu_queue *queue = handle;
    enter();
    for (const uint64_t goal = queue->submitted; queue->finished < goal;)
        pthread_cond_wait(&progress, &lock);
    leave(QDP_OK);
}

/* Every CPU queue is qdp's own, and the core has already waited for their fences. */
qdp_status qdp_queue_drain_all(void *context, qdp_error *err) {
    (void)context, (void)err;
    return QDP_OK;
}

qdp_status qdp_queue_wait(void *context, void *handle, void *opaque, qdp_error *err) {
    (void)context;
    cpu_event *event = opaque;
    enter();
    const task model = {.kind = AWAIT, .event = event, .record = event->recorded};
    return leave(event->reached < event->recorded ? submit(handle, &model, NULL, err) : QDP_OK);
}

qdp_status qdp_queue_launch(void *context, void *handle, const qdp_kernel *kernel, const void *args,
                            qdp_error *err) {
    (void)context;
    const task model = {.kind = RUN, .run = kernel->cpu, .args_bytes = kernel->args_bytes};
    enter();
    return leave(submit(handle, &model, args, err));
}

qdp_status qdp_queue_capture_begin(void *context, void *handle, qdp_error *err) {
    (void)context;
    task_list *graph = calloc(1, sizeof *graph);
    if (!graph) return qdp_no_host_memory(err);
    enter();
    ((cpu_queue *)handle)->graph = graph;
    return leave(QDP_OK);
}

qdp_status qdp_queue_capture_end(void *context, void *handle, void **graph, qdp_error *err) {
    (void)context, (void)err;
    cpu_queue *queue = handle;
    enter();
    *graph = queue->graph;
    queue->graph = NULL;
    return leave(QDP_OK);
}

qdp_status qdp_queue_replay(void *context, void *graph, void *handle, qdp_error *err) {
    (void)context;
    qdp_status status = QDP_OK;
    enter();
    for (const task *t = ((task_list *)graph)->first; t && status == QDP_OK; t = t->next)
        status = submit(handle, t, t->args, err);
    return leave(status);
}

void qdp_queue_graph_close(void *context, void *graph) {
    (void)context;
    for (task *t = ((task_list *)graph)->first, *next; t; t = next) {
        next = t->next;
        free(t);
    }
    free(graph);
}

qdp_status qdp_cpu_event_open(void *context, bool timing, void **out, qdp_error *err) {
    (void)context, (void)timing;
    cpu_event *event = calloc(1, sizeof *event);
    if (!event) return qdp_no_host_memory(err);
    *out = event;
    return QDP_OK;
}

qdp_status qdp_cpu_event_record(void *context, void *opaque, void *handle, qdp_error *err) {
    (void)context;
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

qdp_status qdp_cpu_event_wait(void *context, void *opaque, double seconds, bool *done,
                              qdp_error *err) {
    (void)context, (void)err;
    const cpu_event *event = opaque;
    enter();
    const double end = seconds > 0 ? qdp_now() + seconds : 0;
    for (bool waiting = seconds > 0; waiting && event->reached < event->recorded;)
        waiting = qdp_cond_wait_until(&progress, &lock, end);
    *done = event->reached == event->recorded;
    return leave(QDP_OK);
}

qdp_status qdp_cpu_event_elapsed(void *context, void *start, void *stop, double *ms,
                                 qdp_error *err) {
    (void)context, (void)err;
    enter();
    *ms = 1e3 * (((cpu_event *)stop)->time - ((cpu_event *)start)->time);
    return leave(QDP_OK);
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
