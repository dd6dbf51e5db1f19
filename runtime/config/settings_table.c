#include "runtime/config/settings_table.h"

#include "runtime/config/cpus.h"
#include "runtime/config/quantity.h"
#include "runtime/config/scan.h"
#include "runtime/config/signal_names.h"
#include "runtime/util/log.h"

#include <inttypes.h>
#include <string.h>

#define MIB (UINT64_C(1) << 20U)
#define GIB (UINT64_C(1) << 30U)
#define QUEUE_MAX (sizeof(size_t) < sizeof(uint64_t) ? GIB : 1024 * GIB)
#define TEXT_MAX 1024
#define DAY LULL_SECONDS(24 * 3600)
#define FIELD(name) #name, offsetof(lull_config, name), sizeof(((lull_config *)NULL)->name)

/* tests/runtime/settings_test.c holds docs/settings.md to this table. */
const struct setting settings_table[] = {
    {"LULL_WORKERS", FIELD(workers), SETTING_COUNT, NULL, 1, SETTINGS_MAX_WORKERS, false},
    {"LULL_PIN", FIELD(pin), SETTING_CPUS, "off", 0, 0, true},
    {"LULL_BLOCKING_THREADS", FIELD(blocking_threads), SETTING_COUNT, "64", 1, 4096, false},
    {"LULL_SPIN", FIELD(spin_ns), SETTING_TIME, "50us", 0, DAY, true},
    {"LULL_IO_RATIO", FIELD(io_ratio), SETTING_COUNT, "50", 1, 100, false},
    {"LULL_BACKEND", FIELD(backend), SETTING_BACKEND, "auto", 0, LULL_BACKEND_EPOLL, false},
    {"LULL_RING_ENTRIES", FIELD(ring_entries), SETTING_COUNT, "1024", 8, 32768, false},
    {"LULL_RECV_BUFFERS", FIELD(recv_buffers), SETTING_COUNT, "256", 2, 32768, false},
    {"LULL_RECV_BUFFER_SIZE", FIELD(recv_buffer_size), SETTING_SIZE, "64KiB", 64, MIB, false},
    {"LULL_SEND_LOW", FIELD(send_low), SETTING_SIZE, "128KiB", 0, QUEUE_MAX, false},
    {"LULL_SEND_HIGH", FIELD(send_high), SETTING_SIZE, "512KiB", 1, QUEUE_MAX, false},
    {"LULL_SEND_LIMIT", FIELD(send_limit), SETTING_SIZE, "64MiB", 1, QUEUE_MAX, false},
    {"LULL_INPUT_LIMIT", FIELD(input_limit), SETTING_SIZE, "64MiB", 1, GIB, false},
    {"LULL_MAX_CONNECTIONS", FIELD(max_connections), SETTING_COUNT, NULL, 1,
     SETTINGS_MAX_CONNECTIONS, false},
    {"LULL_MEMORY_LIMIT", FIELD(memory_limit), SETTING_SIZE, NULL, 1, SETTINGS_MAX_MEMORY, false},
    {"LULL_KEEPALIVE", FIELD(keepalive_ns), SETTING_TIME, "1min", 0, LULL_SECONDS(9 * 3600), true},
    {"LULL_LINGER", FIELD(linger_ns), SETTING_TIME, "1s", 0, DAY, true},
    {"LULL_CLOSE_TIMEOUT", FIELD(close_timeout_ns), SETTING_TIME, "30s", LULL_MS(1), DAY, false},
    {"LULL_NOTICE", FIELD(notice_ns), SETTING_TIME, "0", 0, DAY, true},
    {"LULL_QUIET_PERIOD", FIELD(quiet_period_ns), SETTING_TIME, "100ms", 0, DAY, true},
    {"LULL_SHUTDOWN_TIMEOUT", FIELD(shutdown_timeout_ns), SETTING_TIME, "8s", 0, DAY, false},
    {"LULL_SIGNALS", FIELD(signals), SETTING_SIGNALS, "TERM,INT,USR2", 0, 0, true},
    {"LULL_ADMIN", FIELD(admin), SETTING_TEXT, "off", 0, TEXT_MAX, true},
    {"LULL_HANDOVER", FIELD(handover), SETTING_PATH, "off", 0, TEXT_MAX, true},
    {"LULL_HANDOVER_TIMEOUT", FIELD(handover_timeout_ns), SETTING_TIME, "30s", LULL_MS(1), DAY,
     false},
    {"LULL_DNS_SERVERS", FIELD(dns_servers), SETTING_TEXT, "off", 0, TEXT_MAX, true},
    {"LULL_LOG", FIELD(log_level), SETTING_LEVEL, "info", LULL_LOG_OFF, LULL_LOG_DEBUG, true},
    {0},
};

static uint64_t load(const struct setting *setting, const lull_config *config)
{
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};

    memcpy(&value, (const char *)config + setting->offset, setting->size);
    return setting->size == sizeof value.narrow ? value.narrow : value.wide;
}

static void store(const struct setting *setting, lull_config *config, uint64_t wide)
{
    uint32_t narrow = (uint32_t)wide;
    const void *value = setting->size == sizeof narrow ? (const void *)&narrow : &wide;

    memcpy((char *)config + setting->offset, value, setting->size);
}

static bool parse_count(const char *text, uint64_t *count)
{
    return scan_number(&text, count) && is_blank(text);
}

static void add_count(struct text *text, uint64_t count)
{
    text_add(text, "%" PRIu64, count);
}

static bool parse_level(const char *text, uint64_t *level)
{
    for (*level = LULL_LOG_OFF; *level <= LULL_LOG_DEBUG; ++*level) {
        if (is_word(text, log_level_name((lull_log_level)*level)))
            return true;
    }
    *level = LULL_LOG_WARN;
    return is_word(text, "warning");
}

static void add_level(struct text *text, uint64_t level)
{
    if (level <= LULL_LOG_DEBUG)
        text_add(text, "%s", log_level_name((lull_log_level)level));
    else
        add_count(text, level);
}

static const char *const backends[] = {[LULL_BACKEND_AUTO] = "auto",
                                       [LULL_BACKEND_IO_URING] = "io_uring",
                                       [LULL_BACKEND_EPOLL] = "epoll"};

static bool parse_backend(const char *text, uint64_t *backend)
{
    for (*backend = LULL_BACKEND_AUTO; *backend <= LULL_BACKEND_EPOLL; ++*backend) {
        if (is_word(text, backends[*backend]))
            return true;
    }
    *backend = LULL_BACKEND_IO_URING;
    return is_word(text, "io-uring|iouring|uring");
}

static void add_backend(struct text *text, uint64_t backend)
{
    if (backend <= LULL_BACKEND_EPOLL)
        text_add(text, "%s", backends[backend]);
    else
        add_count(text, backend);
}

/* A string is no number, so it has no functions here. */
static const struct kind {
    const char *description;
    bool shows_range;
    bool (*parse)(const char *text, uint64_t *value);
    void (*add)(struct text *text, uint64_t value);
} kinds[] = {
    [SETTING_COUNT] = {"a whole number", true, parse_count, add_count},
    [SETTING_SIZE] = {"a size", true, quantity_parse_size, quantity_add_size},
    [SETTING_TIME] = {"a time", true, quantity_parse_time, quantity_add_time},
    [SETTING_LEVEL] = {"off, error, warn, info or debug", false, parse_level, add_level},
    [SETTING_SIGNALS] = {"none, or a list of signals that can be caught", false, signal_names_parse,
                         signal_names_add},
    [SETTING_CPUS] = {"off, on, or a list of CPUs such as 0-3,8", false, NULL, NULL},
    [SETTING_TEXT] = {"off, or up to 1024 characters", false, NULL, NULL},
    [SETTING_PATH] = {"off, or a path such as /run/app/handover", false, NULL, NULL},
    [SETTING_BACKEND] = {"auto, io_uring or epoll", false, parse_backend, add_backend},
};

static bool is_string(const struct setting *setting)
{
    return !kinds[setting->kind].parse;
}

const char **setting_string(const struct setting *setting, lull_config *config)
{
    return is_string(setting) ? (void *)((char *)config + setting->offset) : NULL;
}

/* NULL if it is off. */
static const char *load_string(const struct setting *setting, const lull_config *config)
{
    const char *const *field = (const void *)((const char *)config + setting->offset);

    return is_off(*field) ? NULL : *field;
}

static bool allows_string(const struct setting *setting, const char *text)
{
    /* Whoever writes these takes the setting for a switch, and wants no file of that name. */
    if (setting->kind == SETTING_PATH && is_word(text, WORDS_ON "|1|0|enabled|disabled"))
        return false;
    return setting->kind == SETTING_CPUS ? cpus_list_len(text) > 0 : strlen(text) <= setting->max;
}

static bool allows(const struct setting *setting, uint64_t value)
{
    if (setting->kind == SETTING_SIGNALS)
        return (value & ~signal_names_catchable()) == 0;
    return value >= setting->min && value <= setting->max;
}

bool setting_is_allowed(const struct setting *setting, const lull_config *config)
{
    if (!is_string(setting))
        return allows(setting, load(setting, config));
    const char *text = load_string(setting, config);
    return !text || allows_string(setting, text);
}

bool setting_read(const struct setting *setting, lull_config *config, const char *text)
{
    bool off = setting->may_be_off && is_word(text, WORDS_OFF);
    uint64_t value = 0;

    if (is_string(setting)) {
        if (!off && !allows_string(setting, text))
            return false;
        *setting_string(setting, config) = off ? NULL : text;
        return true;
    }
    if (!(off || kinds[setting->kind].parse(text, &value)) || !allows(setting, value))
        return false;
    store(setting, config, value);
    return true;
}

void setting_add_value(struct text *text, const struct setting *setting, const lull_config *config)
{
    if (!is_string(setting)) {
        kinds[setting->kind].add(text, load(setting, config));
        return;
    }
    const char *value = load_string(setting, config);
    text_add(text, "%s", value ? value : "off");
}

void setting_add_allowed(struct text *text, const struct setting *setting)
{
    const struct kind *kind = &kinds[setting->kind];

    text_add(text, "%s", kind->description);
    if (!kind->shows_range)
        return;
    text_add(text, " from ");
    kind->add(text, setting->min);
    text_add(text, " to ");
    kind->add(text, setting->max);
}
