/* The limits of cgroups, read from a folder of mock files. */
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/cpu/cpu.h"

#define V1 "sys/fs/cgroup/memory/"
#define V2 "sys/fs/cgroup/"

enum { MOST_FILES = 10, AVAILABLE = 8192 };

static const struct {
    const char *name;
    uint64_t free_bytes, total_bytes; /* a total of 0 is the machine's */
    const char *files[MOST_FILES][2];
} CASES[] = {
    {"no cgroups", AVAILABLE, 0, {{NULL}}},
    {"no limit", AVAILABLE, 0, {{"proc/self/cgroup", "0::/a\n"}, {V2 "a/memory.max", "max\n"}}},
    {"a container", 5000, 5000, {{"proc/self/cgroup", "0::/\n"}, {V2 "memory.max", "5000\n"}}},
    {"a job's limit above a task's, with cached files",
     1500,
     4000,
     {{"proc/self/cgroup", "0::/slurm/job:7/step/task\n"},
      {V2 "slurm/job:7/step/task/memory.max", "max\n"},
      {V2 "slurm/job:7/step/memory.max", "4000\n"},
      {V2 "slurm/job:7/step/memory.current", "1000\n"},
      {V2 "slurm/job:7/memory.max", "6000\n"},
      {V2 "slurm/job:7/memory.current", "5500\n"},
      {V2 "slurm/job:7/memory.stat", "anon 4500\ninactive_file 700\nactive_file 300\n"},
      {V2 "slurm/job:8/memory.max", "10\n"}}},
    {"a group over its limit",
     0,
     4000,
     {{"proc/self/cgroup", "0::/a\n"},
      {V2 "a/memory.max", "4000\n"},
      {V2 "a/memory.current", "4100\n"}}},
    {"version 1 beside version 2",
     2500,
     3000,
     {{"proc/self/cgroup", "garbage\n5:cpu:/other\n4:hugetlb,memory:/job/step\n0::/\n"},
      {V1 "other/memory.limit_in_bytes", "10\n"},
      {V1 "job/step/memory.limit_in_bytes", "9223372036854771712\n"},
      {V1 "job/memory.limit_in_bytes", "3000\n"},
      {V1 "job/memory.usage_in_bytes", "2000\n"},
      {V1 "job/memory.stat", "active_file 1\ntotal_inactive_file 900\ntotal_active_file 600\n"}}},
    {"a container of version 1, which sees only its own group",
     7000,
     7000,
     {{"proc/self/cgroup", "4:memory:/docker/abc\n"}, {V1 "memory.limit_in_bytes", "7000\n"}}},
};

static bool put(const char *root, const char *name, const char *text) {
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    if (!file) return false;
    const bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    uint64_t machine_bytes = 0;
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        char root[] = "/tmp/qdp-cgroups-XXXXXX";
        if (!mkdtemp(root)) return 1;
        bool made = put(root, "proc/meminfo", "MemFree: 1 kB\nMemAvailable:    8 kB\n");
        for (int file = 0; made && CASES[i].files[file][0]; file++)
            made = put(root, CASES[i].files[file][0], CASES[i].files[file][1]);
        const qdp_memory_info info = qdp_system_memory(root);
        nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
        if (i == 0) machine_bytes = info.total_bytes;
        const uint64_t total = CASES[i].total_bytes ? CASES[i].total_bytes : machine_bytes;
        if (made && info.free_bytes == CASES[i].free_bytes && info.total_bytes == total) continue;
        printf("%s: %" PRIu64 " bytes free of %" PRIu64 "\n", CASES[i].name, info.free_bytes,
               info.total_bytes);
        return 1;
    }
    return 0;
}
