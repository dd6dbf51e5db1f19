/* Files and strings that last until the test ends. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

__attribute__((format(printf, 1, 2))) const char *scratch_format(const char *format, ...);

/* A new, empty directory outside the checkout. */
const char *scratch_directory(void);

/* Writes a file below the directory, and makes the directories on the way. */
void scratch_write(const char *directory, const char *relative, const char *content);

#endif
