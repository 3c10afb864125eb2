#include "cli/interrupt.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* `timeout` and launchers signal a process and then its group. That is one Ctrl-C. */
#define ECHO_SECONDS 0.05
/* A compiled loop runs no hook, so a watchdog ends the process. It tells such a loop from a slow
 * clean-up by the processor time that the script uses after Ctrl-C. */
#define SPIN_SECONDS 0.5

static _Atomic(lua_State *) interruptible;
static atomic_bool interrupted, finished;
static atomic_bool has_prompt; /* a REPL is open, and its variables are worth more than speed */
static atomic_bool at_prompt;  /* and it is not running typed code */
static _Atomic double interrupted_at;
static struct sigaction earlier_action;
static sem_t wake_watchdog;
static pthread_t watchdog;
static bool has_watchdog;
static clockid_t script_clock;

static _Noreturn void end_process(void) {
    static const char message[] = "qdp: interrupted\n";
    const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(BIND_EXIT_INTERRUPTED);
}

static void raise_interrupt(lua_State *L, lua_Debug *unused) {
    (void)unused;
    qdp_error err;
    bind_raise(L, qdp_fail(&err, QDP_EINTERRUPT, "interrupted"), &err);
}

static void on_sigint(int number) {
    (void)number;
    if (at_prompt) return; /* the signal makes the read of the line fail, which is enough */
    const double now = qdp_now();
    if (atomic_exchange(&interrupted, true)) {
        if (now - interrupted_at > ECHO_SECONDS) end_process();
        return;
    }
    const int saved_errno = errno;
    interrupted_at = now;
    qdp_interrupt();
    lua_State *L = interruptible;
    /* The one Lua call that is made to be used in a signal handler. */
    if (L) lua_sethook(L, raise_interrupt, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
    sem_post(&wake_watchdog);
    errno = saved_errno;
}

static double script_seconds(void) {
    struct timespec time = {0};
    clock_gettime(script_clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void *watch(void *unused) {
    static const struct timespec pause = {.tv_nsec = 10000000};
    while (!finished) {
        if (sem_wait(&wake_watchdog) != 0) continue;
        const double deadline = script_seconds() + SPIN_SECONDS;
        while (interrupted && !has_prompt && !finished) {
            if (script_seconds() > deadline) {
                if (ftrylockfile(stdout) == 0) (void)fflush(stdout);
                end_process();
            }
            nanosleep(&pause, NULL);
        }
    }
    return unused;
}

void bind_catch_interrupts(lua_State *L) {
    interruptible = L;
    interrupted = finished = has_prompt = at_prompt = false;
    sem_init(&wake_watchdog, 0, 0);
    has_watchdog = pthread_getcpuclockid(pthread_self(), &script_clock) == 0 &&
                   pthread_create(&watchdog, NULL, watch, NULL) == 0;
    /* No SA_RESTART: a script that waits for input must come back to see the hook. */
    const struct sigaction action = {.sa_handler = on_sigint};
    sigaction(SIGINT, &action, &earlier_action);
}

void bind_forget_interrupted_state(void) {
    lua_State *L = atomic_exchange(&interruptible, NULL);
    if (L) lua_sethook(L, NULL, 0, 0);
}

bool bind_release_interrupts(void) {
    sigaction(SIGINT, &earlier_action, NULL);
    finished = true;
    sem_post(&wake_watchdog);
    if (has_watchdog) pthread_join(watchdog, NULL);
    sem_destroy(&wake_watchdog);
    return interrupted;
}

BIND_FUNCTION(interrupted) {
    lua_pushboolean(L, interrupted);
    return 1;
}

/* native.set_prompt(open): while a prompt is open, Ctrl-C stops only native.run_typed. */
BIND_FUNCTION(set_prompt) {
    has_prompt = at_prompt = lua_toboolean(L, 1);
    return 0;
}

/* native.run_typed(function): like pcall, but gives only the error, and then whether Ctrl-C was
 * pressed. At a prompt that is then forgotten, so that the next one counts as the first. */
BIND_FUNCTION(run_typed) {
    lua_settop(L, 1);
    at_prompt = false;
    if (lua_pcall(L, 0, 0, 0) == 0) lua_pushnil(L);
    at_prompt = has_prompt;
    lua_pushboolean(L, interrupted);
    if (!has_prompt) return 2;
    lua_sethook(L, NULL, 0, 0);
    qdp_interrupt_clear();
    interrupted = false;
    return 2;
}
