/* Splits a PEM file into its blocks. OpenSSL's reader passes over whatever does not begin a line
 * with an exact marker, so an indented or mangled block would be lost without a word. */
#include "net/tls/openssl.h"

#include "runtime/util/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { FILE_MAX = 16 << 20, BASE64_LINE = 64 };

static const char DASHES[] = "-----", BEGIN[] = "-----BEGIN ";
static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";

struct reader {
    const char *kind, *path;
    const char *at;
    unsigned line;
};

/* Appends the file and a zero byte. The memory is wiped when it is freed, as it may hold a key. */
static int read_file(BIO *memory, const char *kind, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_errno(-errno, "cannot open the %s file %s", kind, path);
    setvbuf(file, NULL, _IONBF, 0);

    char piece[4096];
    size_t len, total = 0;
    int error = memory ? 0 : -ENOMEM;
    while (!error && !feof(file)) {
        total += len = fread(piece, 1, sizeof piece, file);
        if (ferror(file))
            error = -errno;
        else if (total > FILE_MAX)
            error = -EFBIG;
        else if (len && BIO_write(memory, piece, (int)len) <= 0)
            error = -ENOMEM;
    }
    OPENSSL_cleanse(piece, sizeof piece);
    fclose(file);
    if (!error && BIO_write(memory, "", 1) <= 0)
        error = -ENOMEM;
    return error ? error_set_errno(error, "cannot read the %s file %s", kind, path) : 0;
}

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

static bool skip(struct reader *reader, const char *prefix)
{
    const bool found = starts_with(reader->at, prefix);

    reader->at += found ? strlen(prefix) : 0;
    return found;
}

/* A byte order mark may stand anywhere in files that were joined. Web pages indent with no-break
 * spaces. */
static void skip_space(struct reader *reader)
{
    for (;;) {
        if (skip(reader, "\r\n") || skip(reader, "\n") || skip(reader, "\r"))
            reader->line++;
        else if (!skip(reader, " ") && !skip(reader, "\t") && !skip(reader, "\xef\xbb\xbf") &&
                 !skip(reader, "\xc2\xa0"))
            return;
    }
}

static int damaged(const struct reader *reader, unsigned line, const char *fault)
{
    return error_set(-EINVAL, "the %s file %s is damaged: line %u %s", reader->kind, reader->path,
                     line, fault);
}

/* Text between blocks is a comment, unless it is what remains of a block. In base64, every
 * certificate begins with "MII". */
static int skip_comment(struct reader *reader)
{
    static const char *const REMAINS[] = {"-----B", "-----END", "BEGIN CERTIFICATE",
                                          "END CERTIFICATE"};
    const char *line = reader->at;
    const size_t len = strcspn(line, "\r\n");
    bool remains = starts_with(line, "MII") && strspn(line, BASE64) >= BASE64_LINE;

    for (size_t i = 0; i < sizeof REMAINS / sizeof *REMAINS; i++)
        remains |= memmem(line, len, REMAINS[i], strlen(REMAINS[i])) != NULL;
    reader->at += len;
    if (remains && *line != '#')
        return damaged(reader, reader->line,
                       "is part of a PEM block that has no proper BEGIN line");
    return 0;
}

static bool read_label(struct reader *reader, char label[TLS_PEM_LABEL_MAX])
{
    const size_t len = strcspn(reader->at, "\r\n");
    const char *end = memmem(reader->at, len, DASHES, strlen(DASHES));

    if (!end || end - reader->at >= TLS_PEM_LABEL_MAX)
        return false;
    *(char *)mempcpy(label, reader->at, (size_t)(end - reader->at)) = '\0';
    reader->at = end + strlen(DASHES);
    return true;
}

/* Copies base64 in lines of the standard length, up to the first character that is none. False if
 * there is no memory. */
static bool copy_base64(struct reader *reader, BIO *out)
{
    char line[BASE64_LINE + 1];
    bool written = true;

    for (int len = BASE64_LINE; written && len == BASE64_LINE;) {
        for (len = 0; len < BASE64_LINE; len++) {
            skip_space(reader);
            if (!*reader->at || !strchr(BASE64, *reader->at))
                break;
            line[len] = *reader->at++;
        }
        line[len] = '\n';
        written = !len || BIO_write(out, line, len + 1) > 0;
    }
    OPENSSL_cleanse(line, sizeof line);
    return written;
}

static void skip_to_dashes(struct reader *reader)
{
    for (; *reader->at && !starts_with(reader->at, DASHES); skip_space(reader))
        reader->at++;
}

/* The reader stands after BEGIN. */
static int read_block(struct reader *reader, struct tls_pem_block *block)
{
    char end_label[TLS_PEM_LABEL_MAX];

    if (!read_label(reader, block->label))
        return damaged(reader, block->line, "is not a whole BEGIN line");
    skip_space(reader);
    block->encrypted = starts_with(reader->at, "Proc-Type:");
    if (block->encrypted)
        skip_to_dashes(reader);
    if (!block->text || BIO_printf(block->text, "%s%s-----\n", BEGIN, block->label) <= 0 ||
        !copy_base64(reader, block->text) ||
        BIO_printf(block->text, "-----END %s-----\n", block->label) <= 0)
        return error_set_errno(-ENOMEM, "cannot read the %s file %s", reader->kind, reader->path);
    if (starts_with(reader->at, "\\n") || starts_with(reader->at, "\\r"))
        return damaged(reader, reader->line, "has \\n in place of line breaks");
    if (*reader->at && *reader->at != '-')
        return damaged(reader, reader->line, "has a character that is not base64");
    if (!skip(reader, "-----END ") || !read_label(reader, end_label) ||
        strcmp(end_label, block->label) != 0)
        return damaged(reader, block->line, "begins a block that has no matching END line");
    BIO_set_mem_eof_return(block->text, 0);
    return 0;
}

static int visit_blocks(struct reader *reader, tls_pem_fn *visit, void *arg)
{
    int error = 0;

    for (skip_space(reader); !error && *reader->at; skip_space(reader)) {
        if (!skip(reader, BEGIN)) {
            error = skip_comment(reader);
            continue;
        }
        struct tls_pem_block block = {.kind = reader->kind,
                                      .path = reader->path,
                                      .line = reader->line,
                                      .text = BIO_new(BIO_s_secmem())};
        error = read_block(reader, &block);
        if (!error)
            error = visit(&block, arg);
        BIO_free(block.text);
    }
    return error;
}

/* Zero bytes may end a file that was written from a C string. */
static int check_is_text(const struct reader *reader, size_t len)
{
    while (len && !reader->at[len - 1])
        len--;
    if (!memchr(reader->at, '\0', len))
        return 0;
    const bool is_asn1 = *reader->at == (V_ASN1_SEQUENCE | V_ASN1_CONSTRUCTED);
    return error_set(-EINVAL, "the %s file %s is not in PEM form: %s", reader->kind, reader->path,
                     is_asn1 ? "it looks like DER or PKCS #12, which `openssl` can convert"
                             : "it has zero bytes, as UTF-16 has; save it as ASCII or UTF-8");
}

int tls_pem_each(const char *kind, const char *path, tls_pem_fn *visit, void *arg)
{
    BIO *memory = BIO_new(BIO_s_secmem());
    int error = read_file(memory, kind, path);

    if (!error) {
        char *text;
        const long len = BIO_get_mem_data(memory, &text);
        struct reader reader = {kind, path, text, .line = 1};
        error = check_is_text(&reader, (size_t)len);
        if (!error)
            error = visit_blocks(&reader, visit, arg);
    }
    BIO_free(memory);
    return error;
}
