#include "runtime/config/settings.h"

#include "runtime/config/cgroup.h"
#include "runtime/config/cpus.h"
#include "runtime/config/quantity.h"
#include "runtime/config/scan.h"
#include "runtime/config/settings_table.h"
#include "runtime/memory/alloc.h"
#include "runtime/util/error.h"
#include "runtime/util/sized.h"
#include "sched/base.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>
#include <unistd.h>

#define PREFIX "LULL_"

enum { VALUE_SHOWN_MAX = 128, ADVICE_MAX = 256, HIGH_TO_LOW = 4 };
enum { DESCRIPTORS_SPARED = 64, DESCRIPTORS_PER_WORKER = 4 };

enum { MEMORY_PER_RECEIVE_BYTE = 8, SMALL_RECV_BUFFER = 16 << 10, FEW_RECV_BUFFERS = 16 };

#define LACKS(size, field) ((size) < offsetof(lull_config, field) + sizeof((lull_config){0}.field))

static const char *from_environment(const char *variable)
{
    const char *text = getenv(variable);

    return text && !is_blank(text) ? text : NULL;
}

static const struct setting *setting_named(const char *name, size_t len)
{
    for (const struct setting *setting = settings_table; setting->variable; setting++) {
        if (strncmp(setting->variable, name, len) == 0 && setting->variable[len] == '\0')
            return setting;
    }
    return NULL;
}

static bool fits(const struct setting *setting, size_t size)
{
    return setting->offset + setting->size <= size;
}

static int refuse(const struct setting *setting, const char *value, bool from_code)
{
    char shown[VALUE_SHOWN_MAX];
    char advice[ADVICE_MAX];
    struct text text = text_over(shown, sizeof shown);

    text_add(&text, "%s", value);
    text = text_over(advice, sizeof advice);
    setting_add_allowed(&text, setting);
    if (setting->kind == SETTING_CPUS)
        text_add(&text, "; this machine's last CPU is %u", cpus_present() - 1);
    if (!from_code && setting->kind == SETTING_TIME)
        text_add(&text, ", with a unit: ns, us, ms, s, min or h");
    if (from_code && strcmp(value, "0") == 0)
        text_add(&text, "; lull_config_init() fills in the defaults");
    if (from_code)
        return error_set(-EINVAL, "lull_config.%s is %s, but must be %s", setting->field, shown,
                         advice);
    return error_set(-EINVAL, "%s is \"%s\", but must be %s", setting->variable, shown, advice);
}

static unsigned usable_cpus(const char *pin)
{
    unsigned count = cpus_list_len(pin ? pin : "on");
    unsigned quota = cgroup_cpu_quota("/proc/self");

    if (count > quota)
        count = quota;
    if (count > SETTINGS_MAX_WORKERS)
        count = SETTINGS_MAX_WORKERS;
    return count > 0 ? count : 1;
}

/* The program's files, the listeners and the workers need descriptors too. */
static size_t usable_descriptors(unsigned workers)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};

    getrlimit(RLIMIT_NOFILE, &limit);
    uint64_t reserve = DESCRIPTORS_SPARED + (uint64_t)DESCRIPTORS_PER_WORKER * workers;
    return (size_t)min_u64(limit.rlim_cur - min_u64(reserve, limit.rlim_cur / 2),
                           SETTINGS_MAX_CONNECTIONS);
}

static uint64_t usable_memory(void)
{
    uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

    return min_u64(ram, cgroup_memory_limit("/proc/self"));
}

void settings_fit_buffers(lull_config *config, uint64_t memory)
{
    const uint64_t share = memory / MEMORY_PER_RECEIVE_BYTE / config->workers;

    while ((uint64_t)config->recv_buffers * config->recv_buffer_size > share) {
        if (config->recv_buffer_size > SMALL_RECV_BUFFER &&
            !from_environment("LULL_RECV_BUFFER_SIZE"))
            config->recv_buffer_size /= 2;
        else if (config->recv_buffers > FEW_RECV_BUFFERS && !from_environment("LULL_RECV_BUFFERS"))
            config->recv_buffers /= 2;
        else
            return;
    }
}

/* A mark that is set alone takes the other's default along, rather than cross it. */
static void follow_lone_mark(lull_config *config)
{
    bool low_is_set = from_environment("LULL_SEND_LOW") != NULL;
    bool high_is_set = from_environment("LULL_SEND_HIGH") != NULL;

    if (config->send_low < config->send_high || low_is_set == high_is_set)
        return;
    if (high_is_set) {
        config->send_low = config->send_high / HIGH_TO_LOW;
        return;
    }
    uint64_t most = setting_named("LULL_SEND_HIGH", strlen("LULL_SEND_HIGH"))->max;
    uint64_t wanted = (uint64_t)config->send_low * HIGH_TO_LOW;
    config->send_high = (size_t)(wanted < most ? wanted : most);
}

/* Sets the fields that end after the first `given_size` bytes. A bad value leaves the default. */
static int read_environment(lull_config *config, size_t given_size)
{
    int status = 0;

    for (const struct setting *setting = settings_table; setting->variable; setting++) {
        if (fits(setting, given_size))
            continue;
        if (setting->preset)
            setting_read(setting, config, setting->preset);

        const char *text = from_environment(setting->variable);
        if (!text || (!setting->preset && is_word(text, "auto")))
            continue;
        if (!setting_read(setting, config, text) && status == 0)
            status = refuse(setting, text, false);
    }
    if (LACKS(given_size, workers) && !config->workers)
        config->workers = usable_cpus(config->pin);
    if (LACKS(given_size, max_connections) && !config->max_connections)
        config->max_connections = usable_descriptors(config->workers);
    if (LACKS(given_size, memory_limit) && !config->memory_limit)
        config->memory_limit = (size_t)min_u64(usable_memory() / 2, SETTINGS_MAX_MEMORY);
    if (LACKS(given_size, recv_buffers))
        settings_fit_buffers(config, min_u64(usable_memory(), 2 * (uint64_t)config->memory_limit));
    if (given_size <= offsetof(lull_config, send_low))
        follow_lone_mark(config);
    return status;
}

static int check_marks(const lull_config *config, const char *low, const char *high)
{
    char message[ADVICE_MAX];
    struct text text = text_over(message, sizeof message);

    if (config->send_low <= config->send_high)
        return 0;
    text_add(&text, "%s is ", low);
    quantity_add_size(&text, config->send_low);
    text_add(&text, ", but must not be above %s, which is ", high);
    quantity_add_size(&text, config->send_high);
    return error_set(-EINVAL, "%s", message);
}

static int check_given(const lull_config *config)
{
    for (const struct setting *setting = settings_table; setting->variable; setting++) {
        char value[VALUE_SHOWN_MAX];
        struct text text = text_over(value, sizeof value);

        if (setting_is_allowed(setting, config))
            continue;
        setting_add_value(&text, setting, config);
        return refuse(setting, value, true);
    }
    return check_marks(config, "lull_config.send_low", "lull_config.send_high");
}

int settings_resolve(lull_config *out, const lull_config *given, size_t size)
{
    memset(out, 0, sizeof *out);
    if (!given) {
        int status = read_environment(out, 0);

        return status < 0 ? status : check_marks(out, "LULL_SEND_LOW", "LULL_SEND_HIGH");
    }
    if (sized_sets_unknown_field(given, size, sizeof *given))
        return error_set(-EINVAL, "lull_config sets a field that lull " LULL_VERSION " lacks");
    sized_copy(out, sizeof *out, given, size);

    int status = read_environment(out, size);
    return status < 0 ? status : check_given(out);
}

int lull_config_init_sized(lull_config *config, size_t size)
{
    lull_config whole;

    if (!config)
        return error_set(-EINVAL, "the lull_config to fill in is NULL");
    int status = settings_resolve(&whole, NULL, 0);
    sized_copy(config, size, &whole, sizeof whole);
    return status;
}

static char *copy_trimmed(char *to, const char *text)
{
    scan_spaces(&text);
    size_t len = strlen(text);
    while (len > 0 && strchr(SPACES, text[len - 1]))
        len--;
    memcpy(to, text, len);
    to[len] = '\0';
    return to + len + 1;
}

char *settings_copy_strings(lull_config *config)
{
    size_t size = 1;

    for (const struct setting *setting = settings_table; setting->variable; setting++) {
        const char **field = setting_string(setting, config);

        if (field && is_off(*field))
            *field = NULL;
        size += field && *field ? strlen(*field) + 1 : 0;
    }
    char *block = mem_alloc(size);
    char *next = block;
    for (const struct setting *setting = settings_table; block && setting->variable; setting++) {
        const char **field = setting_string(setting, config);
        char *copy = next;

        if (field && *field) {
            next = copy_trimmed(copy, *field);
            *field = copy;
        }
    }
    return block;
}

void settings_announce(const lull_config *config, struct log *log)
{
    char dump[LOG_LINE_MAX];
    struct text text = text_over(dump, sizeof dump);

    for (const struct setting *setting = settings_table; setting->variable; setting++) {
        text_add(&text, " %s=", setting->variable);
        setting_add_value(&text, setting, config);
    }
    log_always(log, LULL_LOG_DEBUG, "settings:%s", dump);

    for (char *const *entry = environ; entry && *entry; entry++) {
        size_t len = strcspn(*entry, "=");

        if (strncasecmp(*entry, PREFIX, strlen(PREFIX)) == 0 && !setting_named(*entry, len))
            log_line(log, LULL_LOG_WARN, "%.*s is not a setting, and is ignored", (int)len, *entry);
    }
}

int settings_pinned_cpu(const lull_config *config, unsigned worker_index)
{
    return config->pin ? cpus_list_at(config->pin, worker_index) : -1;
}
