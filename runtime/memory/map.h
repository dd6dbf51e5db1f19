/* Memory that is shared with the kernel: zeroed, page-aligned, resident only once it is used, and
 * never inherited by a forked child. */
#ifndef RUNTIME_MEMORY_MAP_H
#define RUNTIME_MEMORY_MAP_H

#include <stddef.h>
#include <sys/mman.h>

/* NULL if there is none. */
static inline void *mem_map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_NOHUGEPAGE);
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

/* NULL is harmless. */
static inline void mem_unmap(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

#endif
