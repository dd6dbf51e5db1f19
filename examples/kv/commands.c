#include "examples/kv/commands.h"

#include "examples/kv/handshake.h"
#include "examples/kv/pubsub.h"
#include "examples/kv/reply.h"
#include "examples/kv/store.h"

#include <errno.h>

#define NOT_AN_INTEGER "ERR value is not an integer or out of range"
#define NO_TRANSACTIONS "kv has no transactions; send a pipeline without MULTI"

/* The busiest commands are flattened, since each passes through several small functions. */
__attribute__((flatten)) static void run_get(struct client *client, const struct bytes *args,
                                             size_t count)
{
    (void)count;
    if (!store_send(args[0], client->conn))
        reply_null(client->conn, client->protocol);
}

__attribute__((flatten)) static void run_set(struct client *client, const struct bytes *args,
                                             size_t count)
{
    if (count > 2)
        reply_error(client->conn, "ERR syntax error: SET takes no options; quote a value that "
                                  "has spaces");
    else if (store_set(args[0], args[1]) < 0)
        reply_error(client->conn, ERROR_NO_MEMORY);
    else
        reply_encoded(client->conn, REPLY_OK);
}

static void increment(struct client *client, struct bytes key, int64_t step)
{
    int64_t value;
    const int error = store_increment(key, step, &value);

    if (error == 0)
        reply_integer(client->conn, value);
    else if (error == -EDOM)
        reply_error(client->conn, NOT_AN_INTEGER);
    else if (error == -ERANGE)
        reply_error(client->conn, "ERR increment or decrement would overflow");
    else
        reply_error(client->conn, ERROR_NO_MEMORY);
}

__attribute__((flatten)) static void run_incr(struct client *client, const struct bytes *args,
                                              size_t count)
{
    (void)count;
    increment(client, args[0], 1);
}

static void run_incrby(struct client *client, const struct bytes *args, size_t count)
{
    int64_t step;

    (void)count;
    if (parse_integer(args[1], &step))
        increment(client, args[0], step);
    else
        reply_error(client->conn, NOT_AN_INTEGER);
}

static void run_del(struct client *client, const struct bytes *args, size_t count)
{
    reply_integer(client->conn, (int64_t)store_delete(args, count));
}

/* In RESP3 a client can tell messages from replies, so a subscription restricts nothing. */
static bool only_listens(const struct client *client)
{
    return client->subscriptions && client->protocol == RESP2;
}

static void run_ping(struct client *client, const struct bytes *args, size_t count)
{
    if (only_listens(client)) {
        reply_array(client->conn, 2);
        reply_bulk(client->conn, BYTES("pong"));
        reply_bulk(client->conn, count > 0 ? args[0] : BYTES(""));
    } else if (count > 0) {
        reply_bulk(client->conn, args[0]);
    } else {
        reply_encoded(client->conn, BYTES("+PONG\r\n"));
    }
}

static void run_echo(struct client *client, const struct bytes *args, size_t count)
{
    (void)count;
    reply_bulk(client->conn, args[0]);
}

static void run_publish(struct client *client, const struct bytes *args, size_t count)
{
    (void)count;
    pubsub_publish(client, args[0], args[1]);
}

static void run_subscribe(struct client *client, const struct bytes *args, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pubsub_subscribe(client, args[i]);
}

static void run_unsubscribe(struct client *client, const struct bytes *args, size_t count)
{
    if (count == 0)
        pubsub_unsubscribe_all(client);
    for (size_t i = 0; i < count; i++)
        pubsub_unsubscribe(client, args[i]);
}

static void run_quit(struct client *client, const struct bytes *args, size_t count)
{
    (void)args;
    (void)count;
    reply_encoded(client->conn, REPLY_OK);
    lull_close(client->conn);
}

/* A web page can make a browser post to a local port, and the body would be read as commands. */
static void refuse_http(struct client *client, const struct bytes *args, size_t count)
{
    (void)args;
    (void)count;
    reply_error(client->conn, "ERR this port speaks the Redis protocol, not HTTP");
    lull_close(client->conn);
}

/* Clients send a whole transaction before they read a reply, so to refuse only MULTI would run the
 * rest. Each command in it is refused instead, which in Redis too makes EXEC abort. */
static void run_multi(struct client *client, const struct bytes *args, size_t count)
{
    (void)args;
    (void)count;
    client->in_transaction = true;
    reply_encoded(client->conn, REPLY_OK);
}

static void end_transaction(struct client *client, const char *name, struct bytes reply)
{
    if (client->in_transaction)
        reply_encoded(client->conn, reply);
    else
        reply_error(client->conn, "ERR %s without MULTI", name);
    client->in_transaction = false;
}

static void run_exec(struct client *client, const struct bytes *args, size_t count)
{
    (void)args;
    (void)count;
    end_transaction(client, "EXEC", BYTES("-EXECABORT " NO_TRANSACTIONS "\r\n"));
}

static void run_discard(struct client *client, const struct bytes *args, size_t count)
{
    (void)args;
    (void)count;
    end_transaction(client, "DISCARD", REPLY_OK);
}

#define NAME(literal)                                                                              \
    {                                                                                              \
        (literal), sizeof(literal) - 1                                                             \
    }

/* Where a command may run, beyond the usual state. */
enum { SUBSCRIBED = 1, IN_TRANSACTION = 2 };

/* Searched in order, so the busiest come first. */
static const struct command {
    struct bytes name;
    command_fn *run;
    size_t min_args, max_args;
    unsigned also;
} commands[] = {
    {NAME("get"), run_get, 1, 1, 0},
    {NAME("set"), run_set, 2, SIZE_MAX, 0},
    {NAME("incr"), run_incr, 1, 1, 0},
    {NAME("incrby"), run_incrby, 2, 2, 0},
    {NAME("del"), run_del, 1, SIZE_MAX, 0},
    {NAME("publish"), run_publish, 2, 2, 0},
    {NAME("ping"), run_ping, 0, 1, SUBSCRIBED},
    {NAME("echo"), run_echo, 1, 1, 0},
    {NAME("subscribe"), run_subscribe, 1, SIZE_MAX, SUBSCRIBED},
    {NAME("unsubscribe"), run_unsubscribe, 0, SIZE_MAX, SUBSCRIBED},
    {NAME("quit"), run_quit, 0, SIZE_MAX, SUBSCRIBED | IN_TRANSACTION},
    {NAME("hello"), handshake_hello, 0, SIZE_MAX, 0},
    {NAME("client"), handshake_client, 1, SIZE_MAX, 0},
    {NAME("info"), handshake_info, 0, SIZE_MAX, 0},
    {NAME("config"), handshake_config, 1, SIZE_MAX, 0},
    {NAME("command"), handshake_command, 0, SIZE_MAX, 0},
    {NAME("multi"), run_multi, 0, SIZE_MAX, 0},
    {NAME("exec"), run_exec, 0, 0, IN_TRANSACTION},
    {NAME("discard"), run_discard, 0, 0, IN_TRANSACTION},
    {NAME("post"), refuse_http, 0, SIZE_MAX, SUBSCRIBED | IN_TRANSACTION},
    {NAME("host:"), refuse_http, 0, SIZE_MAX, SUBSCRIBED | IN_TRANSACTION},
};

static const struct command *find_command(struct bytes name)
{
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (is_named(name, commands[i].name))
            return &commands[i];
    return NULL;
}

void command_run(struct client *client, const struct bytes *argv, size_t argc)
{
    const struct command *command = find_command(argv[0]);
    const size_t count = argc - 1;

    if (!command)
        reply_unknown(client->conn, "command", argv[0]);
    else if (count < command->min_args || count > command->max_args)
        reply_wrong_arity(client->conn, command->name.data);
    else if (client->in_transaction && !(command->also & IN_TRANSACTION))
        reply_error(client->conn, "ERR " NO_TRANSACTIONS);
    else if (only_listens(client) && !(command->also & SUBSCRIBED))
        reply_error(client->conn,
                    "ERR Can't execute '%s': only SUBSCRIBE / UNSUBSCRIBE / PING / QUIT are "
                    "allowed in this context",
                    command->name.data);
    else
        command->run(client, argv + 1, count);
}
