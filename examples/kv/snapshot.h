/* The snapshot file: owning it, loading it and replacing it. Failures are told on stderr. */
#ifndef KV_SNAPSHOT_H
#define KV_SNAPSHOT_H

#include <limits.h>
#include <stdbool.h>

struct snapshot {
    char path[PATH_MAX]; /* with symbolic links resolved */
    int lock_fd;         /* -1 until it is open */
};

/* Locks the file, loads it if it exists, and makes sure that it can be saved. */
bool snapshot_open(struct snapshot *snapshot, const char *path);

/* Replaces the file with the store's contents, wholly or not at all. */
bool snapshot_save(const struct snapshot *snapshot);

void snapshot_close(struct snapshot *snapshot);

#endif
