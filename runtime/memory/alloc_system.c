/* The C library's allocator, for sanitizers and for hosts that dlopen lull. */
#include "runtime/memory/alloc.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

const bool mem_may_cache = false;

void *mem_alloc(size_t size)
{
    return malloc(size);
}

void *mem_zalloc(size_t size)
{
    return calloc(1, size);
}

void *mem_zalloc_aligned(size_t size, size_t alignment)
{
    void *memory = aligned_alloc(alignment, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void mem_free(void *memory)
{
    free(memory);
}

/* The C library gives threads arenas by itself. */
void mem_thread_begin(void)
{
}

void mem_thread_end(void)
{
}

/* Where a sanitizer or the host has replaced malloc, this is the first use of the C library's. Two
 * threads that set it up at once make it abort when they end. */
void mem_trim(bool all)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!all)
        return;
    pthread_mutex_lock(&lock);
    malloc_trim(0);
    pthread_mutex_unlock(&lock);
}
