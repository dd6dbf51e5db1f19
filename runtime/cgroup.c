#include "runtime/cgroup.h"

#include "runtime/scan.h"
#include "sched/base.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum version { V1, V2 };
enum { NUMBERS_MAX = 64 };

struct group {
    enum version version;
    const char *controller;
    char name[PATH_MAX];      /* its path within the hierarchy */
    char directory[PATH_MAX]; /* where that is mounted */
    size_t mount_len;         /* how much of the directory is the mount point */
};

static bool join(char out[PATH_MAX], const char *head, const char *tail)
{
    return (size_t)snprintf(out, PATH_MAX, "%s%s", head, tail) < PATH_MAX;
}

static FILE *open_in(const char *directory, const char *file)
{
    char path[PATH_MAX];

    return join(path, directory, file) ? fopen(path, "re") : NULL;
}

static bool find_line(const char *proc, const char *file, bool (*take)(struct group *, char *),
                      struct group *group)
{
    FILE *stream = open_in(proc, file);
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;

    if (!stream)
        return false;
    while (!found && getline(&line, &capacity, stream) > 0) {
        line[strcspn(line, "\n")] = '\0';
        found = take(group, line);
    }
    free(line);
    (void)fclose(stream);
    return found;
}

static bool lists_controller(const struct group *group, char *controllers)
{
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), group->controller) == 0)
            return true;
    }
    return false;
}

/* "ID:CONTROLLERS:NAME", where version 2 has no controllers. */
static bool take_membership(struct group *group, char *line)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");

    if (!line ||
        !(group->version == V2 ? *controllers == '\0' : lists_controller(group, controllers)))
        return false;
    return join(group->name, strcmp(line, "/") == 0 ? "" : line, "");
}

/* mountinfo writes a space or a backslash as three octal digits. */
static void unescape(char *path)
{
    char *out = path;

    while (*path) {
        if (*path == '\\' && strspn(path + 1, "01234567") >= 3) {
            *out++ = (char)((path[1] - '0') * 64 + (path[2] - '0') * 8 + (path[3] - '0'));
            path += 4;
        } else {
            *out++ = *path++;
        }
    }
    *out = '\0';
}

/* "TYPE SOURCE OPTIONS" */
static bool is_hierarchy(const struct group *group, char *filesystem)
{
    const char *type = strsep(&filesystem, " ");

    strsep(&filesystem, " ");
    if (group->version == V2)
        return strcmp(type, "cgroup2") == 0;
    return strcmp(type, "cgroup") == 0 && lists_controller(group, filesystem);
}

/* "ID PARENT DEVICE ROOT MOUNT-POINT ... - FILESYSTEM". A container often mounts only its own part
 * of the hierarchy, and ROOT names that part. */
static bool take_mount(struct group *group, char *line)
{
    char *filesystem = strstr(line, " - ");

    if (!filesystem || !is_hierarchy(group, filesystem + 3))
        return false;
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *root = strsep(&line, " ");
    char *mount_point = strsep(&line, " ");
    if (!root || !mount_point)
        return false;
    unescape(root);
    unescape(mount_point);

    size_t root_len = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group->name, root, root_len) != 0)
        return false;
    const char *below = group->name + root_len;
    group->mount_len = strlen(mount_point);
    return (*below == '/' || *below == '\0') && join(group->directory, mount_point, below);
}

/* `second` may be NULL. "max" and "-1", which mean no limit, are not numbers. */
static bool read_numbers(const char *directory, const char *file, uint64_t *first, uint64_t *second)
{
    FILE *stream = open_in(directory, file);
    char line[NUMBERS_MAX];

    if (!stream)
        return false;
    const char *at = fgets(line, sizeof line, stream);
    (void)fclose(stream);
    return at && scan_number(&at, first) && (!second || scan_number(&at, second));
}

static uint64_t own_quota(const struct group *group)
{
    uint64_t quota_us = 0;
    uint64_t period_us = 0;

    if (group->version == V2)
        read_numbers(group->directory, "/cpu.max", &quota_us, &period_us);
    else if (read_numbers(group->directory, "/cpu.cfs_quota_us", &quota_us, NULL))
        read_numbers(group->directory, "/cpu.cfs_period_us", &period_us, NULL);
    return quota_us && period_us ? (quota_us - 1) / period_us + 1 : UINT64_MAX;
}

/* Past memory.high a process is not killed, but slowed to a crawl. */
static uint64_t own_memory(const struct group *group)
{
    uint64_t most = UINT64_MAX;
    uint64_t high = UINT64_MAX;

    read_numbers(group->directory, group->version == V2 ? "/memory.max" : "/memory.limit_in_bytes",
                 &most, NULL);
    read_numbers(group->directory, "/memory.high", &high, NULL);
    return min_u64(most, high);
}

static bool go_to_parent(struct group *group)
{
    char *slash = strrchr(group->directory + group->mount_len, '/');

    if (slash)
        *slash = '\0';
    return slash != NULL;
}

static uint64_t tightest(const char *proc, const char *controller,
                         uint64_t (*own_limit)(const struct group *))
{
    uint64_t least = UINT64_MAX;

    for (enum version version = V1; version <= V2; version++) {
        struct group group = {.version = version, .controller = controller};

        if (!find_line(proc, "/cgroup", take_membership, &group) ||
            !find_line(proc, "/mountinfo", take_mount, &group))
            continue;
        do {
            least = min_u64(least, own_limit(&group));
        } while (go_to_parent(&group));
    }
    return least;
}

unsigned cgroup_cpu_quota(const char *proc)
{
    return (unsigned)min_u64(tightest(proc, "cpu", own_quota), UINT_MAX);
}

uint64_t cgroup_memory_limit(const char *proc)
{
    return tightest(proc, "memory", own_memory);
}
