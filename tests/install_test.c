/* The library as a user gets it: installed, found by pkg-config, and used outside the checkout. */
#include "tests/support/suite.h"

#include "tests/support/scratch.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

/* -o: what is installed is the build under test, whatever flags made it. */
#define MAKE                                                                                       \
    "env -u MAKEFLAGS make -s -C \"$SOURCE_DIR\" BUILD=\"$BUILD_DIR\" LDCONFIG=true "              \
    "-o \"$BUILD_DIR/liblull.a\" -o \"$BUILD_DIR/liblull.so." LULL_VERSION "\" "                   \
    "-o \"$BUILD_DIR/lull.pc.in\" "

#define INSTALL_AND_COPY_ECHO                                                                      \
    MAKE "install PREFIX=\"$PWD/prefix\"; cp \"$SOURCE_DIR/examples/echo.c\" .; "                  \
         "export PKG_CONFIG_PATH=\"$PWD/prefix/lib/pkgconfig\"; "

/* Runs a script in the directory, and returns its output. */
static const char *shell(const char *directory, const char *script)
{
    const char *whole =
        scratch_text("unset DESTDIR BINDIR INCLUDEDIR LIBDIR; cd '%s'; %s", directory, script);
    child *process = child_spawn(STRINGS("sh", "-ec", whole), STRINGS("LC_ALL=C"));

    if (child_wait(process) != 0)
        fail_msg("%s\n%s", script, child_stderr(process));
    return child_stdout(process);
}

static uint64_t reported(const child *server, const char *name)
{
    const char *at = strstr(child_stderr(server), name);

    assert_non_null(at);
    return strtoull(at + strlen(name), NULL, 10);
}

/* The echo of what it sent is far more than its socket holds, so most is unacknowledged when the
 * signal comes. It goes on sending, which turns an early close into a reset. */
static void expect_nothing_lost_across_sigterm(const char *directory)
{
    const char *search = scratch_text("LD_LIBRARY_PATH=%s/prefix/lib", directory);
    child *server = child_spawn(STRINGS(scratch_text("%s/echo", directory), "127.0.0.1:0"),
                                STRINGS("LULL_WORKERS=2", "LULL_SEND_HIGH=16MiB", "LULL_LOG=info",
                                        "LULL_SHUTDOWN_TIMEOUT=40s", search));
    int fd = client_connect_small(child_address(server));
    static char chunk[KIB(4)];
    uint64_t sent = MIB(16);
    uint64_t received = 0;
    ssize_t got = 0;

    assert_int_equal(client_send_pattern(fd, 0, sent), 0);
    child_signal(server, SIGTERM);
    while ((got = recv(fd, chunk, sizeof chunk, 0)) > 0) {
        assert_true(pattern_matches(chunk, received, (size_t)got));
        received += (uint64_t)got;
        /* It may fail, but only once the whole reply is in this socket. */
        (void)client_send_pattern(fd, sent++, 1);
        sleep_ns(LULL_US(50));
    }
    assert_int_equal(got, 0);
    shutdown(fd, SHUT_WR); /* spares the server its linger, unless it has closed already */

    assert_int_equal(child_wait(server), 0);
    assert_non_null(strstr(child_stderr(server), "lull: info: stopped clean"));
    assert_true(received > MIB(1));
    assert_int_equal(reported(server, " accepted="), received);
    assert_int_equal(reported(server, " delivered="), received);
}

TEST(a_program_on_the_shared_library_loses_nothing)
{
    const char *directory = scratch_path(".");

    shell(directory,
          INSTALL_AND_COPY_ECHO "${CC:-cc} -o echo echo.c $(pkg-config --cflags --libs lull)");
    assert_non_null(strstr(shell(directory, "readelf -d echo"), "[liblull.so.0]"));
    expect_nothing_lost_across_sigterm(directory);
}

TEST(a_program_on_the_static_library_loses_nothing)
{
    const char *directory = scratch_path(".");

    shell(directory, INSTALL_AND_COPY_ECHO
          "rm prefix/lib/liblull.so*; "
          "${CC:-cc} -fno-lto -o echo echo.c $(pkg-config --cflags --static --libs lull)");
    expect_nothing_lost_across_sigterm(directory);
}

#define STAGED "DESTDIR=\"$PWD/a stage\" PREFIX=/opt/lull LIBDIR=/opt/lull/lib64 "

TEST(destdir_stages_the_files_and_uninstall_removes_them)
{
    const char *directory = scratch_path(".");

    shell(directory, "umask 077; " MAKE STAGED "install; cd 'a stage/opt/lull'; "
                     "diff -r include \"$SOURCE_DIR/include\"");
    assert_string_equal(shell(directory, "cd 'a stage/opt/lull'; "
                                         "find bin lib64 ! -type d -printf '%p %m %l\\n' | sort"),
                        "bin/lull-stop 755 \n"
                        "lib64/liblull.a 644 \n"
                        "lib64/liblull.so 777 liblull.so.0\n"
                        "lib64/liblull.so.0 777 liblull.so." LULL_VERSION "\n"
                        "lib64/liblull.so." LULL_VERSION " 644 \n"
                        "lib64/pkgconfig/lull.pc 644 \n");
    assert_string_equal(shell(directory, "cd 'a stage/opt/lull/lib64/pkgconfig'; "
                                         "pkg-config --modversion ./lull.pc; "
                                         "pkg-config --variable=libdir ./lull.pc"),
                        LULL_VERSION "\n/opt/lull/lib64\n");
    assert_string_equal(shell(directory, MAKE STAGED "uninstall; find . ! -type d"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_program_on_the_shared_library_loses_nothing),
        GUARDED(a_program_on_the_static_library_loses_nothing),
        GUARDED(destdir_stages_the_files_and_uninstall_removes_them),
    };

    return RUN_SUITE(tests);
}
