#include "net/dns/ares_exchange.h"

#include "runtime/memory/alloc.h"

#include <errno.h>
#include <resolv.h>
#include <string.h>

enum { TCP_TIMEOUT_S = 20 };

static enum dns_family family_of(const struct question *question)
{
    return (enum dns_family)(question - question->exchange->of);
}

static lull_worker *worker_of(const struct question *question)
{
    return question->exchange->channels->worker;
}

bool exchange_failed_locally(const struct exchange *exchange)
{
    const int error = exchange->answer->error;
    return error != -ENXIO && error != -EREMOTEIO && error != -ETIMEDOUT;
}

enum dns_result exchange_result(const struct exchange *exchange)
{
    return (enum dns_result)min_u64(exchange->of[DNS_IPV6].result, exchange->of[DNS_IPV4].result);
}

static void end(struct question *question)
{
    question->state = QUESTION_OVER;
    internal_timer_stop(worker_of(question), &question->timeout);
    while (!list_empty(&question->queries))
        query_abandon(container_of(list_shift(&question->queries), struct query, link));
}

static void give_up(struct question *question)
{
    struct dns_answer *answer = question->exchange->answer;
    end(question);
    if (question->result == DNS_UNUSABLE || exchange_failed_locally(question->exchange))
        return;
    if (question->result == DNS_TIMED_OUT)
        dns_set_error(answer, -ETIMEDOUT, "no DNS server answered in time");
    else if (answer->error != -ETIMEDOUT)
        dns_set_error(answer, -EREMOTEIO, "the DNS servers failed, refused or were out of reach");
}

static void fail_locally(struct question *question, int error)
{
    dns_set_error(question->exchange->answer, error,
                  error == -ENOMEM   ? "there is no memory to look it up"
                  : error == -EAGAIN ? "this worker has too many unanswered DNS queries"
                                     : "no socket to the DNS servers can be opened and watched");
    end(question);
}

static void record_result(struct question *question, enum dns_result result)
{
    question->result = (enum dns_result)min_u64(question->result, result);
    if (result == DNS_ANSWERED)
        end(question);
    else if (result == DNS_TRUNCATED && !question->over_tcp)
        question->state = QUESTION_DUE_TCP;
    else if (question->state == QUESTION_ASKED)
        question->state = QUESTION_DUE;
}

/* A server that has been passed over may still give addresses, but has no say otherwise. */
static void take_reply(struct question *question, bool is_current, const unsigned char *reply,
                       size_t len)
{
    struct dns_answer *answer = question->exchange->answer;
    const unsigned had = answer->of[family_of(question)].count;
    const enum dns_result result = dns_reply_read(reply, len, answer);
    if (is_current || (result == DNS_ANSWERED && answer->of[family_of(question)].count > had))
        record_result(question, result);
}

static void on_done(struct query *query, int error, const unsigned char *reply, size_t len)
{
    struct question *question = query->owner;
    const bool is_current = query->server == question->server &&
                            (query->transport == TRANSPORT_TCP) == question->over_tcp;
    list_unlink(&query->link);
    if (!error)
        take_reply(question, is_current, reply, len);
    else if (error != -ECONNREFUSED && error != -EINVAL && error != -ETIMEDOUT)
        fail_locally(question, error);
    else if (is_current && error != -ETIMEDOUT) /* which is for on_timeout() to say */
        record_result(question, error == -EINVAL ? DNS_ANSWERED : DNS_UNREACHABLE);
    question->exchange->on_news(question->exchange);
}

static void on_timeout(struct internal_timer *timer)
{
    struct question *question = container_of(timer, struct question, timeout);
    record_result(question, DNS_TIMED_OUT);
    question->exchange->on_news(question->exchange);
}

/* Some servers and firewalls lose one of two queries from the same port. When only one is answered,
 * glibc sends the other twice more, whatever `attempts` says, and from a new port in the end. */
static bool is_left_behind(const struct question *question)
{
    return question->result == DNS_TIMED_OUT && exchange_result(question->exchange) == DNS_ANSWERED;
}

static unsigned most_tries(const struct question *question)
{
    const struct dns_conf *conf = question->exchange->conf;
    if (is_left_behind(question))
        return (unsigned)max_u64(max_u64(conf->attempts, 2) * conf->server_count, 3);
    return conf->attempts * conf->server_count;
}

static enum transport transport_for(const struct question *question)
{
    const bool reopens = question->exchange->conf->options & DNS_SINGLE_REQUEST_REOPEN &&
                         family_of(question) == DNS_IPV6;
    if (question->over_tcp)
        return TRANSPORT_TCP;
    return reopens != is_left_behind(question) ? TRANSPORT_OTHER_UDP : TRANSPORT_UDP;
}

/* glibc scales the timeout for its second and third server. Over TCP it has none. */
static uint64_t timeout_s(const struct question *question)
{
    const struct dns_conf *conf = question->exchange->conf;
    if (question->over_tcp)
        return max_u64(conf->timeout_s, TCP_TIMEOUT_S);
    if (question->server == 0 || conf->server_count > DNS_MAX_FILE_SERVERS)
        return conf->timeout_s;
    return max_u64((conf->timeout_s << question->server) / conf->server_count, 1);
}

static void ask(struct question *question)
{
    const struct exchange *exchange = question->exchange;
    lull_worker *worker = worker_of(question);
    struct query *query = mem_alloc(sizeof *query);
    if (!query) {
        fail_locally(question, -ENOMEM);
        return;
    }
    *query = (struct query){.owner = question,
                            .server = question->server,
                            .transport = transport_for(question),
                            .done = on_done};
    list_append(&question->queries, &query->link);
    question->state = QUESTION_ASKED;
    internal_timer_start(worker, &question->timeout,
                         worker->now() + LULL_SECONDS(timeout_s(question)));
    channels_send(exchange->channels, exchange->conf, query, exchange->name, family_of(question));
}

static void advance(struct question *question)
{
    const struct exchange *exchange = question->exchange;
    const struct question *ipv4 = &exchange->of[DNS_IPV4];
    if (question->state == QUESTION_DEFERRED && ipv4->state == QUESTION_OVER)
        question->state = ipv4->result < DNS_TIMED_OUT ? QUESTION_DUE : QUESTION_OVER;
    if (question->state == QUESTION_DUE_TCP) {
        question->over_tcp = true;
        ask(question);
    } else if (question->state == QUESTION_DUE && question->tries < most_tries(question)) {
        question->server =
            (exchange->first_server + question->tries++) % exchange->conf->server_count;
        ask(question);
    } else if (question->state == QUESTION_DUE) {
        give_up(question);
    }
}

static void show_awaited(const struct exchange *exchange)
{
    for (enum dns_family family = 0; family < DNS_FAMILIES; family++)
        exchange->answer->of[family].awaited = exchange->of[family].state != QUESTION_OVER;
}

/* A goes first, as with glibc, for the servers that answer only the first of two queries. */
void exchange_advance(struct exchange *exchange)
{
    advance(&exchange->of[DNS_IPV4]);
    advance(&exchange->of[DNS_IPV6]);
    show_awaited(exchange);
}

void exchange_begin(struct exchange *exchange, const char *name)
{
    const unsigned options = exchange->conf->options;
    unsigned char packed[NS_MAXCDNAME];
    const bool fits = memccpy(exchange->name, name, '\0', sizeof exchange->name) &&
                      dn_comp(name, packed, sizeof packed, NULL, NULL) > 0;
    for (enum dns_family family = 0; family < DNS_FAMILIES; family++) {
        struct question *question = &exchange->of[family];
        assert(question->state == QUESTION_OVER);
        *question = (struct question){.exchange = exchange,
                                      .state = fits ? QUESTION_DUE : QUESTION_OVER,
                                      .result = fits ? DNS_UNREACHABLE : DNS_UNUSABLE,
                                      .over_tcp = options & DNS_USE_VC,
                                      .timeout.fire = on_timeout};
        list_init(&question->queries);
    }
    if (options & DNS_NO_AAAA)
        exchange->of[DNS_IPV6].state = QUESTION_OVER;
    else if (fits && options & DNS_SINGLE_REQUEST)
        exchange->of[DNS_IPV6].state = QUESTION_DEFERRED;
    exchange_advance(exchange);
}

void exchange_stop(struct exchange *exchange)
{
    for (enum dns_family family = 0; family < DNS_FAMILIES; family++)
        if (exchange->of[family].state != QUESTION_OVER)
            end(&exchange->of[family]);
    show_awaited(exchange);
}
