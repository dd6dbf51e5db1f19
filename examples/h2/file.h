/* From a request's path to a file's bytes. Each call may wait for the disk. */
#ifndef EXAMPLES_H2_FILE_H
#define EXAMPLES_H2_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FILE_PIECE = 64 << 10 };

/* The most that the pieces of all files may take. Set it before the first file is opened. */
extern size_t file_memory_limit;

/* It starts as {.fd = -1}. */
struct file {
    int fd; /* closed as soon as the last piece has been read */
    const char *type;
    uint64_t size, unread;
    char *piece;
    size_t piece_len, piece_size;
};

/* Opens the directory that is served. -1 with errno, also if the kernel cannot confine paths. */
int file_open_root(const char *directory);

/* Returns an HTTP status: 200, 301 for a directory that lacks its last slash, or an error. */
int file_open(struct file *file, int root_fd, const char *target);

/* Replaces the piece with the next one, and returns an HTTP status: 200, 503 if there is no memory
 * for the first piece, or 500 if the file has shrunk or cannot be read. */
int file_read(struct file *file);

void file_close(struct file *file);

#endif
