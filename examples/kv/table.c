#include "examples/kv/table.h"

#include <errno.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static unsigned char secret[XXH3_SECRET_DEFAULT_SIZE];

int table_seed(void)
{
    return getentropy(secret, sizeof secret) < 0 ? -errno : 0;
}

uint64_t table_hash(struct bytes key)
{
    return XXH3_64bits_withSecret(key.data, key.len, secret, sizeof secret);
}
