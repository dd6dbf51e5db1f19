/* One TLS session as a filter between plaintext and ciphertext. It knows nothing of connections or
 * sockets, and only the files behind this header know of OpenSSL. Errors are -EPROTO, with a
 * message in tls_failure(), or -ENOMEM. After one, only tls_failure(), tls_memory() and tls_close()
 * are called. */
#ifndef NET_TLS_TLS_H
#define NET_TLS_TLS_H

#include <lull/conn.h>

enum { TLS_RECORD_MAX = 16384 };

struct tls_session;

/* Takes ciphertext to send; any call below may produce some. False if there is no memory. */
typedef bool tls_sink(void *arg, const void *bytes, size_t len);

/* [any] Whether the context can serve that side. -EINVAL or -ENOTSUP, with lull_error() set. */
int tls_check(const lull_tls *tls, bool client);

/* [any] After this, exit() frees the TLS library's state either never, or later than it runs any
 * handler that is registered from now on. Workers may be using that state. */
void tls_outlive_exit(void);

/* [any] Keep the context alive for as long as a listener or a dial may use it. */
void tls_ref(lull_tls *tls);
void tls_unref(lull_tls *tls);

/* `host` is the name or address literal that a client verifies, and NULL for a server. A client
 * says hello at its first tls_read(). */
int tls_open(struct tls_session **out, lull_tls *tls, const char *host, tls_sink *sink, void *arg);
void tls_close(struct tls_session *session);

/* Lends ciphertext, which stays in place until tls_read() has returned 0 or an error. */
void tls_feed(struct tls_session *session, const void *bytes, size_t len);

/* Drives the handshake, and decrypts at most one record into `out`, which has room for
 * TLS_RECORD_MAX. Returns its length; or 0 when all that was fed is used up, or the peer has said
 * close_notify, after which input is ignored. */
int tls_read(struct tls_session *session, void *out);

/* Makes one record of 1 to TLS_RECORD_MAX bytes, all of which has gone to the sink on return. The
 * handshake is complete. A key is changed before it wears out; under TLS 1.2 that is an error. */
int tls_write(struct tls_session *session, const void *data, size_t len);

/* Says close_notify. The handshake is complete, and reading goes on. */
int tls_goodbye(struct tls_session *session);

/* Ends a run of the three calls above: gives back the buffers that they have used. */
void tls_rest(struct tls_session *session);

/* An upper estimate of the heap that the session holds now. It is cheap. It may change with any
 * call above, and nine bytes from the peer can raise it by 270 KiB. */
size_t tls_memory(const struct tls_session *session);

bool tls_established(const struct tls_session *session);
bool tls_peer_said_goodbye(const struct tls_session *session);
bool tls_inside_record(const struct tls_session *session); /* part of one has been fed */
/* Part of a message that follows the handshake, such as a ticket, has come. Until the rest has,
 * neither tls_write() nor tls_goodbye() may be called. */
bool tls_inside_message(const struct tls_session *session);
const char *tls_failure(const struct tls_session *session);

#endif
