#include "runtime/config/cgroup.h"

#include "runtime/config/scan.h"
#include "sched/base.h"

#include <errno.h>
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
    bool unreadable;          /* a file that may exist could not be opened */
};

static bool join(char out[PATH_MAX], const char *head, const char *tail)
{
    return (size_t)snprintf(out, PATH_MAX, "%s%s", head, tail) < PATH_MAX;
}

static FILE *open_in(struct group *group, const char *directory, const char *file)
{
    char path[PATH_MAX];

    if (!join(path, directory, file))
        return NULL;
    FILE *stream = fopen(path, "re");
    group->unreadable |= !stream && errno != ENOENT && errno != EACCES;
    return stream;
}

static bool find_line(const char *proc, const char *file, bool (*take)(struct group *, char *),
                      struct group *group)
{
    FILE *stream = open_in(group, proc, file);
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

static bool read_line(struct group *group, const char *file, char line[NUMBERS_MAX])
{
    FILE *stream = open_in(group, group->directory, file);

    if (!stream)
        return false;
    const bool found = fgets(line, NUMBERS_MAX, stream) != NULL;
    (void)fclose(stream);
    return found;
}

/* `second` may be NULL. "max" and "-1", which mean no limit, are not numbers. */
static bool read_numbers(struct group *group, const char *file, uint64_t *first, uint64_t *second)
{
    char line[NUMBERS_MAX];
    const char *at = line;

    return read_line(group, file, line) && scan_number(&at, first) &&
           (!second || scan_number(&at, second));
}

/* "throttled_usec N", or "throttled_time N" in version 1. */
static uint64_t own_throttled(struct group *group)
{
    char line[NUMBERS_MAX];
    uint64_t throttled = 0;
    const char *at = read_line(group, "/cpu.stat.local", line) ? strchr(line, ' ') : NULL;

    return at && scan_number(&at, &throttled) ? throttled : 0;
}

static uint64_t own_quota(struct group *group)
{
    uint64_t quota_us = 0;
    uint64_t period_us = 0;

    if (group->version == V2)
        read_numbers(group, "/cpu.max", &quota_us, &period_us);
    else if (read_numbers(group, "/cpu.cfs_quota_us", &quota_us, NULL))
        read_numbers(group, "/cpu.cfs_period_us", &period_us, NULL);
    return quota_us && period_us ? (quota_us - 1) / period_us + 1 : UINT64_MAX;
}

/* Past memory.high a process is not killed, but slowed to a crawl. */
static uint64_t own_memory(struct group *group)
{
    uint64_t most = UINT64_MAX;
    uint64_t high = UINT64_MAX;

    read_numbers(group, group->version == V2 ? "/memory.max" : "/memory.limit_in_bytes", &most,
                 NULL);
    read_numbers(group, "/memory.high", &high, NULL);
    return min_u64(most, high);
}

static bool go_to_parent(struct group *group)
{
    char *slash = strrchr(group->directory + group->mount_len, '/');

    if (slash)
        *slash = '\0';
    return slash != NULL;
}

static bool locate(struct group *group, const char *proc)
{
    return find_line(proc, "/cgroup", take_membership, group) &&
           find_line(proc, "/mountinfo", take_mount, group);
}

/* Leaves the group at the top of its hierarchy. */
static uint64_t tightest_from(struct group *group, uint64_t (*own_limit)(struct group *))
{
    uint64_t least = own_limit(group);

    while (go_to_parent(group))
        least = min_u64(least, own_limit(group));
    return least;
}

static uint64_t tightest(const char *proc, const char *controller,
                         uint64_t (*own_limit)(struct group *))
{
    uint64_t least = UINT64_MAX;

    for (enum version version = V1; version <= V2; version++) {
        struct group group = {.version = version, .controller = controller};

        if (locate(&group, proc))
            least = min_u64(least, tightest_from(&group, own_limit));
    }
    return least;
}

/* A controller is in one hierarchy only, and in version 2 unless version 1 has it. */
bool cgroup_read_cpu(const char *proc, struct cgroup_cpu *out)
{
    struct group group = {.version = V1, .controller = "cpu"};

    if (!locate(&group, proc)) {
        group.version = V2;
        if (!locate(&group, proc))
            return false;
    }
    out->throttled = own_throttled(&group);
    out->has_quota = tightest_from(&group, own_quota) != UINT64_MAX;
    return !group.unreadable;
}

unsigned cgroup_cpu_quota(const char *proc)
{
    return (unsigned)min_u64(tightest(proc, "cpu", own_quota), UINT_MAX);
}

uint64_t cgroup_memory_limit(const char *proc)
{
    return tightest(proc, "memory", own_memory);
}
