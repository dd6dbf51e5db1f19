#include "runtime/config/cpus.h"

#include "runtime/config/scan.h"

#include <sched.h>
#include <unistd.h>

/* The most that Linux can be built for. The kernel refuses a mask smaller than its own. */
enum { CPUS_MAX = 8192 };

struct walk {
    unsigned len;
    unsigned wanted_index;
    int found;
};

static void visit(struct walk *walk, unsigned cpu)
{
    if (walk->len++ == walk->wanted_index)
        walk->found = (int)cpu;
}

static bool walk_affinity(struct walk *walk)
{
    cpu_set_t mask[CPUS_MAX / CPU_SETSIZE];

    if (sched_getaffinity(0, sizeof mask, mask) != 0)
        return false;
    for (unsigned cpu = 0; cpu < CPUS_MAX; cpu++) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask))
            visit(walk, cpu);
    }
    return true;
}

static bool walk_list(struct walk *walk, const char *list)
{
    if (is_word(list, WORDS_ON))
        return walk_affinity(walk);

    unsigned present = cpus_present();
    do {
        uint64_t first = 0;

        if (!scan_number(&list, &first))
            return false;
        uint64_t last = first;
        if (scan_char(&list, '-') && !scan_number(&list, &last))
            return false;
        if (last < first || last >= present)
            return false;
        for (uint64_t cpu = first; cpu <= last; cpu++)
            visit(walk, (unsigned)cpu);
        scan_char(&list, ',');
    } while (!is_blank(list));
    return true;
}

unsigned cpus_present(void)
{
    long count = sysconf(_SC_NPROCESSORS_CONF);

    return count > 0 ? (unsigned)count : CPUS_MAX;
}

unsigned cpus_list_len(const char *list)
{
    struct walk walk = {0};

    return walk_list(&walk, list) ? walk.len : 0;
}

int cpus_list_at(const char *list, unsigned index)
{
    unsigned len = cpus_list_len(list);

    if (len == 0)
        return -1;
    struct walk walk = {.wanted_index = index % len, .found = -1};
    walk_list(&walk, list);
    return walk.found;
}
