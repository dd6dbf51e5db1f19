#include "examples/kv/format.h"

#include "examples/kv/request.h"
#include "examples/kv/store.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAGIC BYTES("lull-kv\n")

enum { VERSION = 1 };

struct writer {
    FILE *file;
    XXH64_state_t checksum;
    int error;
};

static void put(struct writer *writer, const void *data, size_t len)
{
    XXH64_update(&writer->checksum, data, len);
    if (writer->error == 0 && fwrite(data, 1, len, writer->file) != len)
        writer->error = -errno;
}

static void put_u32(struct writer *writer, size_t value)
{
    const uint32_t encoded = htole32((uint32_t)value);

    put(writer, &encoded, sizeof encoded);
}

static void put_string(struct writer *writer, struct bytes string)
{
    put_u32(writer, string.len);
    put(writer, string.data, string.len);
}

static void put_record(void *writer, struct bytes key, struct bytes value)
{
    put_string(writer, key);
    put_string(writer, value);
}

int format_write(FILE *file)
{
    struct writer writer = {.file = file};

    XXH64_reset(&writer.checksum, 0);
    put(&writer, MAGIC.data, MAGIC.len);
    put_u32(&writer, VERSION);
    store_each(put_record, &writer);

    const uint64_t checksum = htole64(XXH64_digest(&writer.checksum));
    put(&writer, &checksum, sizeof checksum);
    return writer.error == 0 && fflush(file) != 0 ? -errno : writer.error;
}

static bool take(struct bytes *rest, size_t len, struct bytes *out)
{
    if (rest->len < len)
        return false;
    *out = (struct bytes){rest->data, len};
    *rest = (struct bytes){rest->data + len, rest->len - len};
    return true;
}

static bool take_u32(struct bytes *rest, uint32_t *out)
{
    struct bytes encoded;

    if (!take(rest, sizeof *out, &encoded))
        return false;
    memcpy(out, encoded.data, sizeof *out);
    *out = le32toh(*out);
    return true;
}

static bool take_string(struct bytes *rest, struct bytes *out)
{
    uint32_t len;

    return take_u32(rest, &len) && len <= MAX_ARGUMENT && take(rest, len, out);
}

const char *format_read(struct bytes snapshot)
{
    struct bytes rest = snapshot, magic, key, value;
    uint32_t version;
    uint64_t checksum;

    if (!take(&rest, MAGIC.len, &magic) || !take_u32(&rest, &version) || rest.len < sizeof checksum)
        return "it is damaged: too short for a snapshot";
    if (memcmp(magic.data, MAGIC.data, MAGIC.len) != 0)
        return "it is damaged, or not a kv snapshot";
    if (version != VERSION)
        return "it is damaged, or has a version that only a newer kv reads";

    rest.len -= sizeof checksum;
    memcpy(&checksum, rest.data + rest.len, sizeof checksum);
    if (le64toh(checksum) != XXH64(snapshot.data, snapshot.len - sizeof checksum, 0))
        return "it is damaged: the checksum does not match";
    while (rest.len > 0) {
        if (!take_string(&rest, &key) || !take_string(&rest, &value))
            return "it is damaged: a record has an impossible length";
        if (store_set(key, value) < 0)
            return "it does not fit in memory";
    }
    return NULL;
}
