#include "runtime/memory/alloc.h"

#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <stdio.h>

enum { MAX_SPARE_ARENAS = 4096, NO_ARENA = 0 /* jemalloc's own, which lull never creates */ };

const bool mem_may_cache = true;

/* An arena cannot be destroyed, since a lull_buf may outlive its runtime, and jemalloc has room
 * for only a few thousand. So those of finished workers wait here for the next. */
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned spare_arenas[MAX_SPARE_ARENAS], spare_count;

/* For threads that are not workers, so that trimming never touches the host's arenas. */
static pthread_once_t common_once = PTHREAD_ONCE_INIT;
static unsigned common_arena;

static _Thread_local unsigned own_arena;

/* By default a block of 8 MiB or more is purged as it is freed, so every message of that size would
 * pay for its page faults. mem_trim() gives such blocks back, as it does the rest. */
static unsigned create_arena(void)
{
    unsigned arena = NO_ARENA;
    size_t size = sizeof arena, never = SIZE_MAX;
    if (mallctl("arenas.create", &arena, &size, NULL, 0))
        return NO_ARENA;
    char name[48];
    if (snprintf(name, sizeof name, "arena.%u.oversize_threshold", arena) > 0)
        mallctl(name, NULL, NULL, &never, sizeof never);
    return arena;
}

static void create_common_arena(void)
{
    common_arena = create_arena();
}

static unsigned common(void)
{
    pthread_once(&common_once, create_common_arena);
    return common_arena;
}

static int arena_flags(void)
{
    return own_arena ? 0 : MALLOCX_ARENA(common());
}

void *mem_alloc(size_t size)
{
    return mallocx(size, arena_flags());
}

void *mem_zalloc(size_t size)
{
    return mallocx(size, arena_flags() | MALLOCX_ZERO);
}

void *mem_zalloc_aligned(size_t size, size_t alignment)
{
    return mallocx(size,
                   arena_flags() | MALLOCX_ZERO | MALLOCX_LG_ALIGN(__builtin_ctzl(alignment)));
}

void mem_free(void *memory)
{
    if (memory)
        dallocx(memory, 0);
}

void mem_thread_begin(void)
{
    pthread_mutex_lock(&spare_lock);
    own_arena = spare_count ? spare_arenas[--spare_count] : create_arena();
    pthread_mutex_unlock(&spare_lock);
    mallctl("thread.arena", NULL, NULL, &own_arena, sizeof own_arena);
}

void mem_thread_end(void)
{
    mem_trim(true);
    pthread_mutex_lock(&spare_lock);
    if (own_arena && spare_count < MAX_SPARE_ARENAS)
        spare_arenas[spare_count++] = own_arena;
    pthread_mutex_unlock(&spare_lock);
    own_arena = NO_ARENA;
}

static void trim_arena(unsigned arena, bool all)
{
    char name[32];
    if (arena && snprintf(name, sizeof name, "arena.%u.%s", arena, all ? "purge" : "decay") > 0)
        mallctl(name, NULL, NULL, NULL, 0);
}

void mem_trim(bool all)
{
    if (all)
        mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
    trim_arena(own_arena, all);
    trim_arena(common(), all);
}
