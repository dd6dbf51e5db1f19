/* What client libraries send to kv: their handshakes, RESP3 and transactions. */
#include "tests/support/process/kv.h"

#define NO_TRANSACTIONS " kv has no transactions; send a pipeline without MULTI\r\n"
#define REFUSED "-ERR" NO_TRANSACTIONS
#define MESSAGE "3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$2\r\nhi\r\n"
#define SUBSCRIBED "3\r\n$9\r\nsubscribe\r\n$1\r\nc\r\n:1\r\n"

static void hold_dialogue(const char *const (*dialogue)[2], size_t count)
{
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    for (size_t i = 0; i < count; i++)
        kv_ask(fd, dialogue[i][0], dialogue[i][1]);
    child_stop(kv);
}

#define PROPERTIES(version)                                                                        \
    "$6\r\nserver\r\n$2\r\nkv\r\n$7\r\nversion\r\n$5\r\n6.0.0\r\n$5\r\nproto\r\n:" #version        \
    "\r\n$2\r\nid\r\n:1\r\n$4\r\nmode\r\n$10\r\nstandalone\r\n$4\r\nrole\r\n$6\r\nmaster\r\n"      \
    "$7\r\nmodules\r\n*0\r\n"

TEST(the_handshakes_of_libraries_are_answered)
{
    static const char *const dialogue[][2] = {
        {"HELLO\r\n", "*14\r\n" PROPERTIES(2)},
        {"CLIENT SETINFO LIB-NAME x\r\nclient setname y\r\n", "+OK\r\n+OK\r\n"},
        {"CLIENT SETINFO x\r\n", "-ERR wrong number of arguments for 'client|setinfo' command\r\n"},
        {"CLIENT MAINT_NOTIFICATIONS ON\r\n", "-ERR unknown subcommand 'MAINT_NOTIFICATIONS'\r\n"},
        {"INFO\r\n", "$108\r\n# Server\r\nredis_version:6.0.0\r\nredis_mode:standalone\r\n"
                     "# Persistence\r\nloading:0\r\n# Replication\r\nrole:master\r\n\r\n"},
        {"INFO other Persistence\r\n", "$26\r\n# Persistence\r\nloading:0\r\n\r\n"},
        {"HELLO 4\r\n", "-NOPROTO unsupported protocol version\r\n"},
        {"HELLO 3 AUTH a b\r\nGET a\r\n", "-ERR syntax error: HELLO takes no option but SETNAME; "
                                          "kv has no authentication\r\n$-1\r\n"},
        {"HELLO 3 SETNAME y\r\n", "%7\r\n" PROPERTIES(3)},
        {"GET a\r\nCOMMAND DOCS\r\n", "_\r\n%0\r\n"},
        {"CONFIG GET save\r\n", "%1\r\n$4\r\nsave\r\n$0\r\n\r\n"},
        {"HELLO 2\r\nGET a\r\n", "*14\r\n" PROPERTIES(2) "$-1\r\n"},
    };

    hold_dialogue(dialogue, COUNT_OF(dialogue));
}

TEST(a_transaction_is_refused_whole)
{
    static const char *const dialogue[][2] = {
        {"SET a 1\r\n", "+OK\r\n"},
        {"MULTI\r\nINCR a\r\nSET b 1\r\nMULTI\r\nDEL a\r\nSUBSCRIBE c\r\nEXEC\r\n",
         "+OK\r\n" REFUSED REFUSED REFUSED REFUSED REFUSED "-EXECABORT" NO_TRANSACTIONS},
        {"multi\r\nINCR a\r\nDISCARD\r\n", "+OK\r\n" REFUSED "+OK\r\n"},
        {"EXEC\r\nDISCARD\r\n", "-ERR EXEC without MULTI\r\n-ERR DISCARD without MULTI\r\n"},
        {"GET a\r\nGET b\r\n", "$1\r\n1\r\n$-1\r\n"},
        {"MULTI\r\nQUIT\r\n", "+OK\r\n+OK\r\n"},
    };

    hold_dialogue(dialogue, COUNT_OF(dialogue));
}

TEST(a_resp3_subscriber_gets_pushes_and_may_send_any_command)
{
    child *kv = kv_spawn(NULL);
    const int modern = kv_connect(kv), classic = kv_connect(kv), publisher = kv_connect(kv);

    kv_ask(modern, "HELLO 3\r\nSUBSCRIBE c\r\n", "%7\r\n" PROPERTIES(3) ">" SUBSCRIBED);
    kv_ask(classic, "SUBSCRIBE c\r\n", "*" SUBSCRIBED);
    kv_ask(publisher, "PUBLISH c hi\r\n", ":2\r\n");
    kv_expect(modern, ">" MESSAGE);
    kv_ask(modern, "PING\r\nPUBLISH c hi\r\n", "+PONG\r\n>" MESSAGE ":2\r\n");
    kv_expect(classic, "*" MESSAGE "*" MESSAGE);
    kv_ask(modern, "HELLO 2\r\n", "-ERR unsubscribe before changing the protocol version\r\n");
    kv_ask(modern, "UNSUBSCRIBE\r\nUNSUBSCRIBE\r\n",
           ">3\r\n$11\r\nunsubscribe\r\n$1\r\nc\r\n:0\r\n>3\r\n$11\r\nunsubscribe\r\n_\r\n:0\r\n");
    child_stop(kv);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(the_handshakes_of_libraries_are_answered),
        GUARDED(a_transaction_is_refused_whole),
        GUARDED(a_resp3_subscriber_gets_pushes_and_may_send_any_command),
    };
    return RUN_SUITE(tests);
}
