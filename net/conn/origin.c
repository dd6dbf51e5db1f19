#include "net/conn/origin.h"

#include "net/framing/framing.h"
#include "net/tls/tls.h"
#include "net/tls/transport.h"
#include "net/transport/plain.h"
#include "runtime/loop/group.h"
#include "runtime/util/error.h"
#include "runtime/util/sized.h"

#include <errno.h>

#define USUAL_OPENING_TIMEOUT_NS LULL_SECONDS(30)

enum { MAX_INPUT_LIMIT = 1 << 30, HIGH_PER_LOW = 4 };

/* A handler that sets one mark gets the other from the settings, unless the two would cross. */
static void complete_marks(lull_handler *handler, const lull_config *config)
{
    if (!handler->send_high)
        handler->send_high = max_u64(config->send_high, handler->send_low);
    if (!handler->send_low)
        handler->send_low = config->send_low <= handler->send_high
                                ? config->send_low
                                : handler->send_high / HIGH_PER_LOW;
}

static int complete(lull_handler *handler, const lull_config *config, const lull_handler *given,
                    size_t size)
{
    if (!given)
        return error_set(-EINVAL, "the handler is NULL");
    if (sized_sets_unknown_field(given, size, sizeof *given))
        return error_set(-EINVAL, "the handler sets a field that lull " LULL_VERSION " lacks");
    sized_copy(handler, sizeof *handler, given, size);

    complete_marks(handler, config);
    if (!handler->send_limit)
        handler->send_limit = config->send_limit;
    if (!handler->input_limit)
        handler->input_limit = config->input_limit;

    if (!handler->keepalive_ns)
        handler->keepalive_ns = config->keepalive_ns;
    if (!handler->connect_timeout_ns)
        handler->connect_timeout_ns = USUAL_OPENING_TIMEOUT_NS;
    if (!handler->handshake_timeout_ns)
        handler->handshake_timeout_ns = USUAL_OPENING_TIMEOUT_NS;

    if ((unsigned)handler->drain > LULL_DRAIN_MANUAL)
        return error_set(-EINVAL, "the handler's drain is %u, which is no lull_drain_mode",
                         (unsigned)handler->drain);
    if (handler->send_low > handler->send_high)
        return error_set(-EINVAL, "the handler's send_low (%zu) is above its send_high (%zu)",
                         handler->send_low, handler->send_high);
    if (handler->input_limit > MAX_INPUT_LIMIT)
        return error_set(-EINVAL, "the handler's input_limit (%zu) is above 1 GiB",
                         handler->input_limit);
    return framing_install(handler);
}

int origin_init(struct conn_origin *origin, lull_worker *worker, enum role role,
                const struct origin_ops *ops, const lull_handler *given, size_t size)
{
    lull_handler handler = {0};
    int error = complete(&handler, &worker->runtime->config, given, size);

    if (!error && handler.tls)
        error = tls_check(handler.tls, role == ROLE_DIALLED);
    if (error)
        return error;
    if (handler.tls)
        tls_ref(handler.tls);
    *origin =
        (struct conn_origin){.set = set_of_worker(worker),
                             .worker = worker,
                             .ops = ops,
                             .new_transport = handler.tls ? tls_transport_new : plain_transport_new,
                             .role = role,
                             .handler = handler};
    return 0;
}

void origin_destroy(struct conn_origin *origin)
{
    if (origin->handler.tls)
        tls_unref(origin->handler.tls);
    origin->handler.tls = NULL;
}
