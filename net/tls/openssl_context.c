/* The public context: a counted handle on the profile in force. */
#include "net/tls/openssl.h"

#include "runtime/memory/alloc.h"
#include "runtime/util/error.h"
#include "runtime/util/sized.h"

#include <openssl/err.h>

#include <errno.h>
#include <pthread.h>

struct lull_tls {
    atomic_size_t refs; /* each release pairs with the acquire of the last one */
    bool client;
    pthread_mutex_t lock; /* guards `profile` */
    struct tls_profile *profile;
};

static const char *server_fault(const lull_tls_options *options)
{
    if (!options->cert_file)
        return "a TLS server needs a cert_file";
    if (options->client_certificate_optional && !options->ca_file)
        return "client_certificate_optional needs a ca_file to verify clients with";
    if (options->insecure_skip_verification)
        return "insecure_skip_verification is for TLS clients";
    if (options->more_certificate_count && !options->more_certificates)
        return "more_certificate_count is set, but more_certificates is NULL";
    if (options->more_certificates && !options->more_certificate_count)
        return "more_certificates is set, but more_certificate_count is 0";
    return NULL;
}

static const char *client_fault(const lull_tls_options *options)
{
    if (options->key_file && !options->cert_file)
        return "there is a key_file but no cert_file";
    if (options->more_certificates || options->more_certificate_count)
        return "more_certificates is for TLS servers";
    if (options->client_certificate_optional)
        return "client_certificate_optional is for TLS servers";
    if (options->insecure_skip_verification && options->ca_file)
        return "insecure_skip_verification would ignore the ca_file";
    return NULL;
}

/* Only OpenSSL's first call decides whether it registers its exit handler. This one reads no
 * configuration. If it fails, so does the next use of OpenSSL. */
void tls_outlive_exit(void)
{
    (void)OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}

static int load(struct tls_profile **out, const lull_tls_options *given, size_t size, bool client)
{
    lull_tls_options options = {0};

    if (given && sized_sets_unknown_field(given, size, sizeof options))
        return error_set(-EINVAL, "the TLS options set a field that lull " LULL_VERSION " lacks");
    if (given)
        sized_copy(&options, sizeof options, given, size);
    const char *fault = client ? client_fault(&options) : server_fault(&options);
    if (fault)
        return error_set(-EINVAL, "%s", fault);
    if (options.more_certificate_count > LULL_TLS_MORE_CERTIFICATES_MAX)
        return error_set(-EINVAL, "more_certificate_count (%zu) is above %d",
                         options.more_certificate_count, LULL_TLS_MORE_CERTIFICATES_MAX);

    tls_outlive_exit();
    if (!OPENSSL_init_ssl(0, NULL))
        return error_set(-EINVAL, "OpenSSL failed to start: %s", tls_library_reason());
    ERR_clear_error();
    int error = tls_profile_new(out, &options, client);
    ERR_clear_error();
    return error;
}

static int make(lull_tls **out, const lull_tls_options *options, size_t size, bool client)
{
    *out = NULL;
    lull_tls *tls = mem_zalloc(sizeof *tls);
    if (!tls)
        return error_set(-ENOMEM, "there is no memory for a TLS context");
    int error = load(&tls->profile, options, size, client);
    if (error) {
        mem_free(tls);
        return error;
    }
    atomic_init(&tls->refs, 1);
    tls->client = client;
    pthread_mutex_init(&tls->lock, NULL);
    *out = tls;
    return 0;
}

int lull_tls_server_new_sized(lull_tls **out, const lull_tls_options *options, size_t size)
{
    return make(out, options, size, false);
}

int lull_tls_client_new_sized(lull_tls **out, const lull_tls_options *options, size_t size)
{
    return make(out, options, size, true);
}

int lull_tls_reload_sized(lull_tls *tls, const lull_tls_options *options, size_t size)
{
    struct tls_profile *fresh = NULL;

    /* Taken for "the same again", NULL would swap a client's authorities for the system's. */
    if (!options)
        return error_set(-EINVAL, "a reload replaces all TLS options, so they cannot be NULL");
    int error = load(&fresh, options, size, tls->client);
    if (error)
        return error;
    pthread_mutex_lock(&tls->lock);
    struct tls_profile *stale = tls->profile;
    tls->profile = fresh;
    pthread_mutex_unlock(&tls->lock);
    tls_profile_unref(stale);
    return 0;
}

struct tls_profile *tls_current_profile(lull_tls *tls)
{
    pthread_mutex_lock(&tls->lock);
    struct tls_profile *profile = tls->profile;
    atomic_fetch_add_explicit(&profile->refs, 1, memory_order_relaxed);
    pthread_mutex_unlock(&tls->lock);
    return profile;
}

int tls_check(const lull_tls *tls, bool client)
{
    if (tls->client == client)
        return 0;
    return error_set(-EINVAL, "%s",
                     client ? "a dial needs a TLS context from lull_tls_client_new()"
                            : "a listener needs a TLS context from lull_tls_server_new()");
}

void tls_ref(lull_tls *tls)
{
    atomic_fetch_add_explicit(&tls->refs, 1, memory_order_relaxed);
}

void tls_unref(lull_tls *tls)
{
    if (atomic_fetch_sub_explicit(&tls->refs, 1, memory_order_acq_rel) != 1)
        return;
    tls_profile_unref(tls->profile);
    pthread_mutex_destroy(&tls->lock);
    mem_free(tls);
}

void lull_tls_free(lull_tls *tls)
{
    if (tls)
        tls_unref(tls);
}
