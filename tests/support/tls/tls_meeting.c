#include "tests/support/tls/tls_meeting.h"

#include <stdio.h>

static fixture *venue;

static void note(char out[FACT_MAX], const char *fact)
{
    snprintf(out, FACT_MAX, "%s", fact ? fact : "-");
}

static void note_and_greet(lull_conn *conn)
{
    side *seen = lull_conn_data(conn);

    seen->opened = true;
    seen->resumed = lull_conn_tls_resumed(conn);
    note(seen->version, lull_conn_tls_version(conn));
    note(seen->alpn, lull_conn_tls_alpn(conn));
    note(seen->name, lull_conn_tls_server_name(conn));
    note(seen->subject, lull_conn_tls_peer_subject(conn));
    lull_send(conn, "hi", 2);
    lull_close_write(conn);
}

static void note_end(lull_conn *conn, const lull_outcome *outcome)
{
    side *seen = lull_conn_data(conn);

    seen->error = outcome->error;
    note(seen->reason, outcome->reason);
    seen->closed = true;
}

lull_handler meeting_handler(lull_tls *tls, const char *name)
{
    return (lull_handler){
        .on_open = note_and_greet, .on_close = note_end, .tls = tls, .tls_name = name};
}

fixture *meetings_begin(void)
{
    venue = fixture_new();
    venue->config.log_level = LULL_LOG_DEBUG;
    fixture_start(venue);
    return venue;
}

static const char *serve(lull_tls *tls, side *seen)
{
    const lull_handler handler = meeting_handler(tls, NULL);
    return fixture_listen(venue, &handler, seen);
}

void meeting_dial(const char *address, lull_tls *tls, const char *name, side *seen)
{
    const lull_handler handler = meeting_handler(tls, name);
    lull_id id;

    assert_int_equal(lull_connect_id(fixture_worker(venue, 0), address, &handler, seen, &id), 0);
}

const meeting *meet(lull_tls *server, lull_tls *client, const char *name)
{
    meeting *both = guard_alloc(sizeof *both);

    meeting_dial(serve(server, &both->server), client, name, &both->client);
    WAIT_UNTIL(both->client.closed);
    if (!both->client.error)
        WAIT_UNTIL(both->server.closed);
    return both;
}

const meeting *agree(lull_tls *server, lull_tls *client, const char *name)
{
    const meeting *both = meet(server, client, name);

    assert_string_equal(both->client.reason, "");
    assert_string_equal(both->server.reason, "");
    assert_true(both->client.opened && both->server.opened);
    return both;
}

void expect_failure(const side *seen, const char *words)
{
    assert_holds(seen->reason, words);
    assert_int_equal(seen->error, -EPROTO);
}

void expect_refusal(const side *seen, const char *words)
{
    expect_failure(seen, words);
    assert_false(seen->opened);
}
