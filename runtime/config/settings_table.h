/* Every setting, and how one is read, checked and written. */
#ifndef RUNTIME_CONFIG_SETTINGS_TABLE_H
#define RUNTIME_CONFIG_SETTINGS_TABLE_H

#include "runtime/util/text.h"

#include <lull/config.h>

enum { SETTINGS_MAX_WORKERS = 1024, SETTINGS_MAX_CONNECTIONS = 1000000000 };
#define SETTINGS_MAX_MEMORY ((size_t)1 << (sizeof(size_t) < sizeof(uint64_t) ? 31U : 50U))

enum setting_kind {
    SETTING_COUNT,
    SETTING_SIZE,
    SETTING_TIME,
    SETTING_LEVEL,
    SETTING_SIGNALS,
    SETTING_BACKEND,
    SETTING_CPUS,
    SETTING_TEXT,
    SETTING_PATH
};

struct setting {
    const char *variable;
    const char *field;
    size_t offset, size;
    enum setting_kind kind;
    const char *preset; /* the default as a user would type it; NULL if it is worked out */
    uint64_t min, max;  /* of text, its length */
    bool may_be_off;    /* "off" is 0; of a timeout it could as well mean "never" */
};

/* Ends with an entry that has no variable. */
extern const struct setting settings_table[];

/* False if the text is malformed or the value not allowed. A string is kept by reference. */
bool setting_read(const struct setting *setting, lull_config *config, const char *text);
bool setting_is_allowed(const struct setting *setting, const lull_config *config);

/* The field of a setting that is a string; NULL for any other. */
const char **setting_string(const struct setting *setting, lull_config *config);

void setting_add_value(struct text *text, const struct setting *setting, const lull_config *config);
void setting_add_allowed(struct text *text, const struct setting *setting);

#endif
