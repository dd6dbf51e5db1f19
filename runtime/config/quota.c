#include "runtime/config/quota.h"

#include "runtime/config/scan.h"
#include "runtime/config/settings_table.h"
#include "sched/base.h"

#include <stdlib.h>

static bool spin_is_default(const lull_config *config)
{
    const struct setting *setting = settings_table;
    while (setting->offset != offsetof(lull_config, spin_ns))
        setting++;
    const char *variable = getenv(setting->variable);
    lull_config preset = {0};
    setting_read(setting, &preset, setting->preset);
    return config->spin_ns == preset.spin_ns && (!variable || is_blank(variable));
}

void quota_init(struct quota *quota, const lull_config *config, const char *proc, uint64_t now_ns)
{
    *quota = (struct quota){.proc = proc, .next_review_ns = spin_is_default(config) ? 0 : NEVER};
    quota_review(quota, now_ns);
}

void quota_review(struct quota *quota, uint64_t now_ns)
{
    if (now_ns < quota->next_review_ns)
        return;
    quota->next_review_ns = now_ns + QUOTA_REVIEW_INTERVAL_NS;
    struct cgroup_cpu cpu;
    if (!cgroup_read_cpu(quota->proc, &cpu))
        return;
    /* A quota above the cgroup namespace, such as a pod's, shows only by its effect. Nothing would
     * show its end, so it is taken to last. */
    if (!cpu.has_quota && !quota->last.has_quota && cpu.throttled > quota->last.throttled)
        quota->hidden = true;
    quota->last = cpu;
    atomic_store_explicit(&quota->forbids_spin, cpu.has_quota || quota->hidden,
                          memory_order_relaxed);
}
