/* Says in plain words why OpenSSL gave up. */
#include "net/tls/openssl.h"

#include <openssl/err.h>

#include <time.h>

const char *tls_library_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    return reason ? reason : "no reason given";
}

void tls_describe_date(struct text *text, const ASN1_TIME *date)
{
    struct tm at;

    if (!ASN1_TIME_to_tm(date, &at))
        text_add(text, "an unreadable date");
    else
        text_add(text, "%d-%02d-%02d %02d:%02d:%02d UTC", at.tm_year + 1900, at.tm_mon + 1,
                 at.tm_mday, at.tm_hour, at.tm_min, at.tm_sec);
}

static void describe_certificate(struct text *text, const struct tls_session *session, long verdict)
{
    text_add(text, "the %s's certificate ", SSL_is_server(session->ssl) ? "client" : "server");
    switch (verdict) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
        text_add(text, "has expired");
        break;
    case X509_V_ERR_CERT_NOT_YET_VALID:
        text_add(text, "is not yet valid");
        break;
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        text_add(text, "does not match the name \"%s\"", session->host);
        break;
    default:
        text_add(text, "is not trusted: %s", X509_verify_cert_error_string(verdict));
    }
}

static const char *known_reason(int reason)
{
    switch (reason) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
        return "the client sent no certificate";
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return "the server demands a client certificate";
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
        return "the peer does not trust our certificate";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
        return "the peer says that our certificate has expired";
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL:
        return "the two ends share no application protocol (ALPN)";
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_VERSION_TOO_LOW:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
        return "the two ends share no TLS version; lull needs 1.2 or later";
    case SSL_R_DECRYPTION_FAILED_OR_BAD_RECORD_MAC:
        return "a TLS record was damaged or forged";
    case SSL_R_CALLBACK_FAILED:
        return "the client asked for a server name that is not printable";
    default:
        return NULL;
    }
}

static bool is_alert(int reason)
{
    return reason >= SSL_AD_REASON_OFFSET && reason <= SSL_AD_REASON_OFFSET + UINT8_MAX;
}

/* Empties the error queue, in which a general error may follow the one that names the cause.
 * Returns libssl's latest reason that is known or an alert, or 0. */
static int take_reason(void)
{
    int found = 0;

    for (unsigned long error; (error = ERR_get_error());) {
        const int reason = ERR_GET_LIB(error) == ERR_LIB_SSL ? ERR_GET_REASON(error) : 0;
        if (known_reason(reason) || is_alert(reason))
            found = reason;
    }
    return found;
}

void tls_describe_failure(struct text *text, const struct tls_session *session)
{
    const char *first = tls_library_reason();
    const int reason = take_reason();
    long verdict = SSL_get_verify_result(session->ssl);
    const char *known = known_reason(reason);

    if (session->profile->verifies && verdict != X509_V_OK)
        describe_certificate(text, session, verdict);
    else if (known)
        text_add(text, "%s", known);
    else if (is_alert(reason))
        text_add(text, "the peer ended TLS with the alert \"%s\"",
                 SSL_alert_desc_string_long(reason - SSL_AD_REASON_OFFSET));
    else
        text_add(text, "%s failed: %s", session->established ? "TLS" : "the TLS handshake", first);
}
