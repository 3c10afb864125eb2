/* A launcher tells each process its rank through the environment, so no MPI library is needed. */
#include <stdlib.h>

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

/* An sbatch script has SLURM_PROCID and SLURM_NTASKS too, but no step. The shell of `salloc` or of
 * `srun --pty` has a step, and yet what is typed there runs only once. */
static bool in_srun_step(void) {
    const int64_t step = count_in("SLURM_STEP_ID");
    return step >= 0 && step < SLURM_FIRST_SPECIAL_STEP && !getenv("SLURM_PTY_PORT");
}

qdp_launcher qdp_find_launcher(void) {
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
