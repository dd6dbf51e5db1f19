#include "tests/support/scratch.h"

#include "tests/support/guard.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { OPEN_DIRECTORIES_MAX = 8 };

static char *keep(const char *text)
{
    size_t size = strlen(text) + 1;

    return memcpy(guard_alloc(size), text, size);
}

const char *scratch_format(const char *format, ...)
{
    char *text = NULL;
    va_list args;

    va_start(args, format);
    int len = vasprintf(&text, format, args);
    va_end(args);
    assert_true(len >= 0);

    const char *kept = keep(text);
    free(text);
    return kept;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static void remove_tree(void *path)
{
    nftw(path, remove_entry, OPEN_DIRECTORIES_MAX, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_directory(void)
{
    char *path = keep(P_tmpdir "/lull-test-XXXXXX");

    assert_non_null(mkdtemp(path));
    guard_defer(remove_tree, path);
    return path;
}

void scratch_write(const char *directory, const char *relative, const char *content)
{
    for (const char *slash = strchr(relative, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(scratch_format("%s/%.*s", directory, (int)(slash - relative), relative), S_IRWXU);

    FILE *file = fopen(scratch_format("%s/%s", directory, relative), "we");
    assert_non_null(file);
    assert_true(fputs(content, file) >= 0);
    assert_int_equal(fclose(file), 0);
}
