#include "tests/support/tls/tls_rig.h"

struct tls_rig tls_rig;

void tls_rig_start(void)
{
    tls_rig.own = certificate_local();
    tls_rig.serving = server_context(presenting(tls_rig.own));
    tls_rig.f = fixture_new();
    fixture_start(tls_rig.f);
}

probe *tls_rig_listen(lull_handler handler)
{
    probe *p = probe_new(tls_rig.f);

    handler.tls = tls_rig.serving;
    handler = probe_handler(handler);
    fixture_listen(tls_rig.f, &handler, p);
    return p;
}

probe *tls_rig_accept(lull_handler handler, int version)
{
    probe *p = tls_rig_listen(handler);

    tls_rig.far = tls_peer_connect(tls_rig.f->address, version);
    p->fd = tls_rig.far->fd;
    WAIT_UNTIL(p->opens);
    return p;
}
