#include "tests/soak/wire.h"

#include "tests/support/suite.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <stdlib.h>

enum { CHUNK = 64 << 10 };

bool wire_open(wire *self, const char *address, SSL_CTX *tls, int receive_buffer)
{
    *self = (wire){.fd = client_try_connect(address, receive_buffer)};
    if (self->fd < 0 || !tls)
        return self->fd >= 0;
    self->ssl = SSL_new(tls);
    SSL_set_fd(self->ssl, self->fd);
    return SSL_connect(self->ssl) == 1;
}

void wire_ask(wire *self, request asked, size_t upload)
{
    const uint32_t length = htonl((uint32_t)(sizeof asked + upload));
    const size_t size = sizeof length + sizeof asked + upload;
    char *frame = malloc(size);

    if (!frame)
        abort();
    memcpy(frame, &length, sizeof length);
    memcpy(frame + sizeof length, &asked, sizeof asked);
    pattern_fill(frame + size - upload, asked.size, upload);
    if (self->ssl)
        SSL_write(self->ssl, frame, (int)size);
    else
        client_send(self->fd, frame, size);
    free(frame);
    self->asked += asked.size;
}

bool wire_read(wire *self, size_t most)
{
    char chunk[CHUNK];

    if (self->ended)
        return false;
    most = most < CHUNK ? most : CHUNK;
    ERR_clear_error();
    ssize_t got = self->ssl ? SSL_read(self->ssl, chunk, (int)most) : read(self->fd, chunk, most);
    if (got <= 0) {
        self->ended = true;
        self->ended_in_order =
            self->ssl ? SSL_get_error(self->ssl, (int)got) == SSL_ERROR_ZERO_RETURN : got == 0;
        return false;
    }
    self->damaged |= !pattern_matches(chunk, self->received, (size_t)got);
    self->received += (uint64_t)got;
    return true;
}

void wire_half_close(wire *self)
{
    if (self->ssl)
        SSL_shutdown(self->ssl);
    shutdown(self->fd, SHUT_WR);
}

void wire_go_deaf(wire *self)
{
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    const struct sock_fprog program = {1, &drop};
    const struct linger abrupt = {.l_onoff = 1};

    CHECK_EQUAL(setsockopt(self->fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program), 0);
    CHECK_EQUAL(setsockopt(self->fd, SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt), 0);
    CHECK_EQUAL(fcntl(self->fd, F_SETFL, O_NONBLOCK), 0);
    sleep_ns(LULL_MS(5)); /* for a segment that another CPU had just let through */
    while (wire_read(self, SIZE_MAX))
        continue;
}

void wire_close(wire *self)
{
    SSL_free(self->ssl);
    ERR_clear_error();
    if (self->fd >= 0)
        close(self->fd);
}
