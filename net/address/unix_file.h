/* The file that a Unix socket leaves at its path. For any other address these do nothing. */
#ifndef NET_ADDRESS_UNIX_FILE_H
#define NET_ADDRESS_UNIX_FILE_H

#include "net/address/address.h"
#include "runtime/driver/kernel.h"

/* All zeros: no file. */
struct file_id {
    uint64_t device, inode;
};

static inline bool unix_file_same(struct file_id a, struct file_id b)
{
    return a.inode && a.inode == b.inode && a.device == b.device;
}

/* Of the socket file that is at the path now. */
struct file_id unix_file_id(const struct address *address);

/* Removes a socket file that no socket is bound to. -EEXIST: the file is of another kind. */
int unix_file_remove_stale(const struct kernel *kernel, const struct address *address);

/* Removes the file only if it is still that one. */
void unix_file_remove(const struct address *address, struct file_id own);

/* A mode of 0 changes nothing. */
int unix_file_permit(const struct address *address, unsigned mode);

#endif
