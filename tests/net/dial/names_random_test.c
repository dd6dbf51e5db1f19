/* Dialling by name, side by side with glibc, under random files and servers. TEST_SEED picks other
 * ones, and NAMES_ROUNDS more of them. */
#include "tests/support/dns/name_system.h"

enum { SERVERS = 3 };

#define PICK(random, choices) (choices)[prng_below(random, COUNT_OF(choices))]

static const char *const hosts[] = {"db", "db.x", "DB.x", "db.x."};
static const char *const full_names[] = {"db",   "db.a",   "db.b",   "db.c",
                                         "db.x", "db.x.a", "db.x.b", "db.x.c"};

static const char *random_hosts(prng *random)
{
    static const char *const lines[] = {
        "",           "", "# " RIGHT " db", RIGHT " other Db", "127.0.0.9 db.x", WRONG " db.x. #db",
        WRONG " db.a"};
    return prng_below(random, 3)
               ? ""
               : scratch_text("%s\n%s\n", PICK(random, lines), PICK(random, lines));
}

static const char *random_conf(prng *random)
{
    static const char *const lines[] = {"search a b c",         "search c . a",
                                        "search b. a",          "domain b",
                                        "options ndots:0",      "options ndots:2",
                                        "options edns0",        "options use-vc",
                                        "options attempts:1",   "options single-request",
                                        "options no-tld-query", "options single-request-reopen"};
    const char *text = "";
    for (uint64_t left = 1 + prng_below(random, SERVERS); left; left--) /* .50 is not there */
        text =
            scratch_text("%snameserver 127.0.0.5%d\n", text, (int)prng_below(random, SERVERS + 1));
    for (uint64_t left = prng_below(random, 5); left; left--)
        text = scratch_text("%s%s\n", text, PICK(random, lines));
    return text;
}

/* Every address accepts, since servers that fail may lead the two resolvers to different ones. */
static void randomise(name_server *dns, prng *random, bool may_fail)
{
    static const name_manner sound[] = {NAME_ANSWER, NAME_ANSWER, NAME_TRUNCATED};
    static const name_manner any[] = {NAME_ANSWER,   NAME_ANSWER,        NAME_ALIAS,
                                      NAME_FAILURE,  NAME_REFUSAL,       NAME_BARE_FAILURE,
                                      NAME_DENIAL,   NAME_UNIMPLEMENTED, NAME_MALFORMED,
                                      NAME_REFERRAL, NAME_TRUNCATED};
    static const char *const addresses[] = {"", RIGHT, WRONG, "127.0.0.9 " RIGHT};
    name_rule rules[COUNT_OF(full_names) + 1] = {0}, *rule = rules;
    for (size_t i = 0; i < COUNT_OF(full_names); i++) {
        if (prng_below(random, 3) == 0)
            continue;
        *rule = (name_rule){.name = full_names[i], .addresses = PICK(random, addresses)};
        rule->a = may_fail ? PICK(random, any) : PICK(random, sound);
        rule->aaaa = may_fail && prng_below(random, 2) ? PICK(random, any) : rule->a;
        rule++;
    }
    name_server_replace(dns, rules);
}

static void compare(bool may_fail)
{
    const scene s = name_system_scene("", "");
    const uint64_t rounds = number_in_environment("NAMES_ROUNDS", 300);
    prng random = prng_new(may_fail);
    name_server *servers[SERVERS];
    unsigned reached = 0;
    for (unsigned i = 0; i < SERVERS; i++)
        servers[i] = name_server_start_at(scratch_text("127.0.0.5%u:53", i + 1), RULES({0}));
    for (unsigned round = 0; round < rounds; round++) {
        const char *listed = random_hosts(&random), *conf = random_conf(&random);
        const char *host = PICK(&random, hosts);
        /* glibc may miss a change that keeps the file's size, inode and time stamp. */
        name_system_use(listed, scratch_text("%s#%*s\n", conf, (int)(round % 8 * 200), ""));
        for (unsigned i = 0; i < SERVERS; i++)
            randomise(servers[i], &random, may_fail);
        const reach got = name_system_dial(&s, host);
        if (may_fail ? *got.by_libc && !*got.by_lull : strcmp(got.by_libc, got.by_lull) != 0)
            fail_msg("round %u, %s: glibc \"%s\", lull \"%s\", with\n%s%s", round, host,
                     got.by_libc, got.by_lull, listed, conf);
        reached += *got.by_libc != '\0';
    }
    assert_true(reached > rounds / 4);
}

TEST(with_sound_servers_both_reach_the_same_host)
{
    compare(false);
}

TEST(with_failing_servers_lull_reaches_a_host_whenever_glibc_does)
{
    compare(true);
}

int main(void)
{
    name_system_enter();
    const struct CMUnitTest tests[] = {
        GUARDED(with_sound_servers_both_reach_the_same_host),
        GUARDED(with_failing_servers_lull_reaches_a_host_whenever_glibc_does),
    };
    return RUN_SUITE(tests);
}
