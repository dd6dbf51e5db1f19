/* Stands in for the OpenSSL files under WITH_TLS=0. No context can be made, so no session can. */
#include "net/tls/tls.h"

#include "runtime/util/error.h"

#include <lull/tls.h>

#include <errno.h>

#define UNUSED __attribute__((unused))

static const char ABSENT[] = "this lull has no TLS: it was built with WITH_TLS=0";

static int refuse(void)
{
    return error_set(-ENOTSUP, "%s", ABSENT);
}

int lull_tls_server_new_sized(lull_tls **out, UNUSED const lull_tls_options *options,
                              UNUSED size_t size)
{
    *out = NULL;
    return refuse();
}

int lull_tls_client_new_sized(lull_tls **out, const lull_tls_options *options, size_t size)
{
    return lull_tls_server_new_sized(out, options, size);
}

int lull_tls_reload_sized(UNUSED lull_tls *tls, UNUSED const lull_tls_options *options,
                          UNUSED size_t size)
{
    return refuse();
}

void lull_tls_free(UNUSED lull_tls *tls)
{
}

const char *lull_conn_tls_version(UNUSED const lull_conn *conn)
{
    return NULL;
}

const char *lull_conn_tls_alpn(UNUSED const lull_conn *conn)
{
    return NULL;
}

const char *lull_conn_tls_server_name(UNUSED const lull_conn *conn)
{
    return NULL;
}

bool lull_conn_tls_resumed(UNUSED const lull_conn *conn)
{
    return false;
}

const char *lull_conn_tls_peer_subject(UNUSED const lull_conn *conn)
{
    return NULL;
}

int tls_check(UNUSED const lull_tls *tls, UNUSED bool client)
{
    return refuse();
}

void tls_outlive_exit(void)
{
}

void tls_ref(UNUSED lull_tls *tls)
{
}

void tls_unref(UNUSED lull_tls *tls)
{
}

int tls_open(UNUSED struct tls_session **out, UNUSED lull_tls *tls, UNUSED const char *host,
             UNUSED tls_sink *sink, UNUSED void *arg)
{
    return -ENOTSUP;
}

void tls_close(UNUSED struct tls_session *session)
{
}

void tls_feed(UNUSED struct tls_session *session, UNUSED const void *bytes, UNUSED size_t len)
{
}

int tls_read(UNUSED struct tls_session *session, UNUSED void *out)
{
    return -ENOTSUP;
}

int tls_write(UNUSED struct tls_session *session, UNUSED const void *data, UNUSED size_t len)
{
    return -ENOTSUP;
}

int tls_goodbye(UNUSED struct tls_session *session)
{
    return -ENOTSUP;
}

void tls_rest(UNUSED struct tls_session *session)
{
}

size_t tls_memory(UNUSED const struct tls_session *session)
{
    return 0;
}

bool tls_established(UNUSED const struct tls_session *session)
{
    return false;
}

bool tls_peer_said_goodbye(UNUSED const struct tls_session *session)
{
    return false;
}

bool tls_inside_record(UNUSED const struct tls_session *session)
{
    return false;
}

bool tls_inside_message(UNUSED const struct tls_session *session)
{
    return false;
}

const char *tls_failure(UNUSED const struct tls_session *session)
{
    return ABSENT;
}
