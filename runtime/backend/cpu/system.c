/* What Linux says about the machine: its processor, and the memory that this process may have. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/cpu/cpu.h"

/* The names that a version of cgroups gives to its files, and to the lines of memory.stat that
 * count cached files, which the kernel drops before it kills. */
typedef struct {
    const char *mount, *limit, *usage, *cached[2];
} cgroup_names;

static const cgroup_names VERSION_1 = {"/sys/fs/cgroup/memory",
                                       "memory.limit_in_bytes",
                                       "memory.usage_in_bytes",
                                       {"total_active_file ", "total_inactive_file "}};
static const cgroup_names VERSION_2 = {
    "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}};

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* The number after `key` on the first line of the file that starts with it. */
static uint64_t read_number(const char *folder, const char *name, const char *key,
                            uint64_t otherwise) {
    FILE *file = open_in(folder, name);
    if (!file) return otherwise;
    uint64_t number = otherwise;
    for (char line[128]; fgets(line, sizeof line, file);) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        char *start = line + strlen(key), *end;
        const uint64_t value = strtoull(start, &end, 10);
        if (end != start) number = value;
        break;
    }
    (void)fclose(file);
    return number;
}

static uint64_t physical_bytes(void) {
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t minus(uint64_t bytes, uint64_t taken) { return bytes > taken ? bytes - taken : 0; }

static void apply_limit(const char *group, const cgroup_names *names, qdp_memory_info *info) {
    const uint64_t limit = read_number(group, names->limit, "", UINT64_MAX);
    if (limit >= physical_bytes()) return;
    uint64_t used = read_number(group, names->usage, "", 0);
    for (int i = 0; i < 2; i++)
        used = minus(used, read_number(group, "memory.stat", names->cached[i], 0));
    if (limit < info->total_bytes) info->total_bytes = limit;
    if (minus(limit, used) < info->free_bytes) info->free_bytes = minus(limit, used);
}

/* A container may see only its own group, at the mount, and none of the folders of `path`. */
static void apply_limits(const char *root, const cgroup_names *names, const char *path,
                         qdp_memory_info *info) {
    char group[PATH_MAX];
    if (snprintf(group, sizeof group, "%s%s%s", root, names->mount,
                 strcmp(path, "/") == 0 ? "" : path) >= (int)sizeof group)
        return;
    char *below_mount = group + strlen(root) + strlen(names->mount);
    for (char *end = group + strlen(group); end; end = strrchr(below_mount, '/')) {
        *end = '\0';
        apply_limit(group, names, info);
    }
}

static bool lists_memory(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "memory") == 0) return true;
    return false;
}

qdp_memory_info qdp_system_memory(const char *root) {
    qdp_memory_info info = {.total_bytes = physical_bytes()};
    info.free_bytes = read_number(root, "proc/meminfo", "MemAvailable:", info.total_bytes >> 10)
                      << 10;
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups) apply_limits(root, &VERSION_2, "/", &info);
    /* A line is NUMBER:CONTROLLERS:PATH, and that of version 2 has no controllers. */
    for (char line[PATH_MAX]; groups && fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *path = line;
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        if (!path) continue;
        if (!*controllers) apply_limits(root, &VERSION_2, path, &info);
        else if (lists_memory(controllers)) apply_limits(root, &VERSION_1, path, &info);
    }
    if (groups) (void)fclose(groups);
    if (info.free_bytes > info.total_bytes) info.free_bytes = info.total_bytes;
    return info;
}

void qdp_system_model(char *model, size_t size) {
    (void)snprintf(model, size, "CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        const char *name = strstr(line, ": ");
        if (!name || strncmp(line, "model name", strlen("model name")) != 0) continue;
        (void)snprintf(model, size, "%.*s", (int)strcspn(name + 2, "\n"), name + 2);
        break;
    }
    (void)fclose(file);
}
