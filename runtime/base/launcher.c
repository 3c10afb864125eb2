/* A launcher tells each process its rank through the environment, so no MPI library is needed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qdp/shard.h"

/* Slurm numbers its own steps (batch, extern, interactive) from here up. */
static const int64_t SLURM_FIRST_SPECIAL_STEP = 0xfffffff0;

/* -1 where the variable is unset or is no count. */
static int64_t count_in(const char *variable) {
    const char *text = getenv(variable);
    if (!text || *text < '0' || *text > '9') return -1;
    char *end = NULL;
    const int64_t value = strtoll(text, &end, 10);
    return *end ? -1 : value;
}

static bool read_ranks(const char *rank, const char *size, const char *local, qdp_launcher *out) {
    const qdp_shard shard = {count_in(rank), count_in(size)};
    const int64_t local_rank = count_in(local);
    if (shard.index < 0 || shard.index >= shard.count || local_rank < 0) return false;
    if (shard.count > 1) out->shard = shard;
    out->local_rank = (int)(local_rank % INT32_MAX);
    return true;
}

/* ---- Slurm ----
 *
 * Slurm passes the whole environment on to a new job or step, and clears none of its own variables.
 * So they alone cannot tell a task of `srun` from a script or a shell, which runs a command once.
 */

typedef struct {
    char name[64]; /* the start of its command line */
    int parent;
    bool has_terminal;
} process;

/* Reads the start of /proc/PID/`name`. The text is empty if the process is hidden from us. */
static void read_proc(int64_t pid, const char *name, char *text, size_t size) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%lld/%s", (long long)pid, name);
    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
    if (file) (void)fclose(file);
}

static process describe_process(int64_t pid) {
    process found = {0};
    char status[256];
    int terminal = 0;
    read_proc(pid, "cmdline", found.name, sizeof found.name);
    read_proc(pid, "stat", status, sizeof status);
    const char *fields = strrchr(status, ')');
    /* NOLINTNEXTLINE(*-unchecked-string-to-number-conversion): the kernel wrote these numbers */
    if (fields) (void)sscanf(fields, ") %*c %d %*d %*d %d", &found.parent, &terminal);
    found.has_terminal = terminal != 0;
    return found;
}

static bool equals(const char *variable, const char *value) {
    const char *text = getenv(variable);
    return text && strcmp(text, value) == 0;
}

/* A batch script that was submitted from a step has that step's variables. Its daemon's name, such
 * as "slurmstepd: [9.batch]", gives it away. Where /proc hides the daemon, the sign is that task 0
 * is alone on its node, though the step is said to have more tasks there. */
static bool is_batch_script(const process *task) {
    static const char prefix[] = "slurmstepd: [";
    const process daemon = describe_process(task->parent);
    if (strncmp(daemon.name, prefix, strlen(prefix)) == 0) return strstr(daemon.name, ".batch");
    const char *tasks_per_node = getenv("SLURM_STEP_TASKS_PER_NODE");
    return equals("ENVIRONMENT", "BATCH") && equals("SLURM_GTIDS", "0") && tasks_per_node &&
           strtol(tasks_per_node, NULL, 10) > 1;
}

/* The shell of `srun --pty` has a terminal. The tasks that it starts with `srun` inherit the
 * variable, but not the terminal. */
static bool is_interactive_shell(const process *task) {
    return getenv("SLURM_PTY_PORT") &&
           (task->has_terminal || describe_process(getpid()).has_terminal);
}

static bool in_srun_step(void) {
    const int64_t step = count_in("SLURM_STEP_ID");
    if (step < 0 || step >= SLURM_FIRST_SPECIAL_STEP) return false;
    const process task = describe_process(count_in("SLURM_TASK_PID"));
    return !is_batch_script(&task) && !is_interactive_shell(&task);
}

/* ---- Choosing among launchers ---- */

static qdp_launcher find_mpi_or_srun(void) {
    qdp_launcher found = {0};
    /* MPI first: inside an allocation its ranks inherit the step that started their daemon. */
    if (read_ranks("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
                   &found))
        found.name = "mpirun";
    else if (read_ranks("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", &found)) found.name = "mpiexec";
    else if (in_srun_step() &&
             read_ranks("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", &found))
        found.name = "srun";
    return found;
}

/* torchrun is often started by another launcher, once on each node, and then has more ranks. If it
 * has no more, its variables were only set to mirror that launcher's. */
qdp_launcher qdp_find_launcher(void) {
    const qdp_launcher outer = find_mpi_or_srun();
    qdp_launcher torch = {.name = "torchrun", .on_request = true};
    if (!read_ranks("RANK", "WORLD_SIZE", "LOCAL_RANK", &torch)) return outer;
    return outer.name && torch.shard.count <= outer.shard.count ? outer : torch;
}
