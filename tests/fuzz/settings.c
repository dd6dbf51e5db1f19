/* The input is a value for any setting or, with several lines, an environment. A value that is
 * taken is allowed and reads back from how it is shown. One that is refused changes nothing, and
 * its variable is named. */
#include "runtime/config/settings.h"
#include "runtime/config/settings_table.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_VARIABLES = 8, SHOWN_SIZE = 8192 };

static bool same_field(const struct setting *setting, const lull_config *a, const lull_config *b)
{
    return !memcmp((const char *)a + setting->offset, (const char *)b + setting->offset,
                   setting->size);
}

static void read_value(const struct setting *setting, const char *value)
{
    lull_config config = {0}, again = {0};
    if (!setting_read(setting, &config, value)) {
        MUST(same_field(setting, &config, &again));
        return;
    }
    MUST(setting_is_allowed(setting, &config));
    char shown[SHOWN_SIZE];
    struct text text = text_over(shown, sizeof shown);
    setting_add_value(&text, setting, &config);
    if (setting_string(setting, &config)) /* it is shown with escapes, for a log */
        return;
    MUST(setting_read(setting, &again, shown) && same_field(setting, &config, &again));
}

static void read_environment(char **variables)
{
    char **const own = environ;
    lull_config config, resolved;
    environ = variables;
    const int error = lull_config_init(&config);
    environ = own;
    if (error) {
        MUST(error == -EINVAL && strncmp(lull_error(), "LULL_", strlen("LULL_")) == 0);
        return;
    }
    MUST(settings_resolve(&resolved, &config, sizeof config) == 0);
    free(settings_copy_strings(&resolved));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    char *const text = text_copy(data, len), *rest = text;
    char *variables[MOST_VARIABLES + 1] = {0};
    for (unsigned i = 0; rest && i < MOST_VARIABLES; i++)
        variables[i] = strsep(&rest, "\n");
    if (variables[1] && strncmp(text, "LULL_", strlen("LULL_")) == 0)
        read_environment(variables);
    else
        for (const struct setting *each = settings_table; each->variable; each++)
            read_value(each, text);
    free(text);
    return 0;
}
