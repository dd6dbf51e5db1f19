/* Certificates made on the spot, as files that last until the test ends. Under WITH_TLS=0, asking
 * for one skips the test. */
#ifndef TESTS_SUPPORT_CERTIFICATE_H
#define TESTS_SUPPORT_CERTIFICATE_H

#include <stdbool.h>

typedef struct {
    const char *cert_file; /* with the issuer's file appended, unless that is a root */
    const char *key_file;
    bool is_root;
} certificate;

typedef struct {
    const char *common_name;   /* NULL: "test" */
    const char *names;         /* "DNS:a.test,IP:127.0.0.1"; NULL makes an authority */
    const certificate *issuer; /* NULL: it signs itself */
    long begins_s, ends_s;     /* from now; 0: an hour ago, and in a day */
    int rsa_bits;              /* 0: a P-256 key */
    const char *passphrase;    /* encrypts the key */
    const char *curve;         /* NULL: "P-256" */
    const certificate *key_of; /* it has that one's key, as a renewed certificate may */
} certificate_request;

#define LOCAL_NAMES "DNS:localhost,IP:127.0.0.1,IP:::1"

const certificate *certificate_new(certificate_request request);

/* For LOCAL_NAMES, and signed by itself: its cert_file is also a client's CA file. */
const certificate *certificate_local(void);

/* Short for the usual requests. */
const certificate *certificate_authority(const char *name);
const certificate *certificate_issue(const certificate *issuer, const char *name,
                                     const char *names);

#endif
