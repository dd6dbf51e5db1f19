/* The library as a user gets it: installed, found by pkg-config or CMake, and used elsewhere. */
#include "tests/support/suite.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

/* -o: what is installed is the build under test, whatever flags made it. */
#define MAKE                                                                                       \
    "env -u MAKEFLAGS make -s -C \"$SOURCE_DIR\" BUILD=\"$BUILD_DIR\" LDCONFIG=true "              \
    "-o \"$BUILD_DIR/liblull.a\" -o \"$BUILD_DIR/liblull.so." LULL_VERSION "\" "                   \
    "-o \"$BUILD_DIR/liblull-dl.so." LULL_VERSION "\" -o \"$BUILD_DIR/lull.pc.in\" "

#define INSTALL_AND_COPY_ECHO                                                                      \
    MAKE "install PREFIX=\"$PWD/prefix\"; cp \"$SOURCE_DIR/examples/echo.c\" .; "                  \
         "export PKG_CONFIG_PATH=\"$PWD/prefix/lib/pkgconfig\"; "

/* Runs a script in the directory, and returns its output. */
static const char *shell(const char *directory, const char *script)
{
    const char *whole = scratch_text("unset DESTDIR BINDIR INCLUDEDIR LIBDIR MANDIR; cd '%s'; %s",
                                     directory, script);
    child *process = child_spawn(STRINGS("sh", "-ec", whole), STRINGS("LC_ALL=C"));

    if (child_wait(process) != 0)
        fail_msg("%s\n%s", script, child_stderr(process));
    return child_stdout(process);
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
    assert_holds(child_stderr(server), "lull: info: stopped clean");
    assert_true(received > MIB(1));
    assert_int_equal(child_reported(server, "accepted"), received);
    assert_int_equal(child_reported(server, "delivered"), received);
}

TEST(a_program_on_the_shared_library_loses_nothing)
{
    const char *directory = scratch_path(".");

    shell(directory,
          INSTALL_AND_COPY_ECHO "${CC:-cc} -o echo echo.c $(pkg-config --cflags --libs lull)");
    assert_holds(shell(directory, "readelf -d echo"), "[liblull.so.0]");
    expect_nothing_lost_across_sigterm(directory);
}

#define STATIC_FLAGS "$(pkg-config --cflags --static --libs lull | sed 's/-llull/-l:liblull.a/')"

TEST(a_program_on_the_static_library_loses_nothing)
{
    const char *directory = scratch_path(".");

    shell(directory,
          INSTALL_AND_COPY_ECHO "${CC:-cc} -fno-lto -o echo echo.c " STATIC_FLAGS "; rm -r prefix");
    expect_nothing_lost_across_sigterm(directory);
}

/* The example is a plugin here, in a host that knows nothing of lull. */
TEST(a_plugin_on_the_library_for_dlopen_loses_nothing)
{
    static const char host[] =
        "#include <dlfcn.h>\n"
        "#include <stdio.h>\n"
        "int main(int argc, char **argv) {\n"
        "    void *plugin = dlopen(\"plugin.so\", RTLD_NOW);\n"
        "    if (!plugin) return fputs(dlerror(), stderr), 9;\n"
        "    int status = ((int (*)(int, char **))dlsym(plugin, \"run\"))(argc, argv);\n"
        "    return dlclose(plugin) ? 9 : status;\n"
        "}\n";
    const char *directory = scratch_path(".");

    scratch_write(scratch_text("%s/host.c", directory), host, strlen(host));
    shell(directory,
          INSTALL_AND_COPY_ECHO "${CC:-cc} -shared -fPIC -Dmain=run -o prefix/lib/plugin.so echo.c "
                                "$(pkg-config --cflags --libs lull-dl); "
                                "${CC:-cc} -o echo host.c $(pkg-config --libs-only-other lull-dl)");
    assert_null(strstr(shell(directory, "readelf -d prefix/lib/liblull-dl.so"), "STATIC_TLS"));
    expect_nothing_lost_across_sigterm(directory);
}

TEST(only_static_linking_replaces_the_programs_malloc)
{
    static const char program[] = "#define _GNU_SOURCE\n"
                                  "#include <dlfcn.h>\n"
                                  "#include <lull.h>\n"
                                  "#include <stdio.h>\n"
                                  "int main(void) {\n"
                                  "    Dl_info from;\n"
                                  "    dladdr(dlsym(RTLD_DEFAULT, \"malloc\"), &from);\n"
                                  "    return printf(\"%s%s\", from.dli_fname, lull_error()) < 0;\n"
                                  "}\n";
    const char *directory = scratch_path(".");

    if (!process_uses_jemalloc())
        skip();
    scratch_write(scratch_text("%s/whose.c", directory), program, strlen(program));
    shell(directory, INSTALL_AND_COPY_ECHO
          "${CC:-cc} -o shared whose.c $(pkg-config --cflags --libs lull) -Wl,-rpath,prefix/lib; "
          "${CC:-cc} -o static whose.c " STATIC_FLAGS);
    assert_holds(shell(directory, "./shared"), "/libc.so");
    assert_holds(shell(directory, "./static"), "/libjemalloc.so");
}

/* The project is the manual's, and the prefix is no longer where it was installed. */
static void build_with_cmake(const char *directory, const char *target)
{
    shell(directory, scratch_text(INSTALL_AND_COPY_ECHO
                                  "mv prefix 'moved prefix'; unset MAKEFLAGS; "
                                  "sed '1,/^```cmake/d; /^```/,$d; s/lull::lull/%s/' "
                                  "\"$SOURCE_DIR/docs/install.md\" >CMakeLists.txt; "
                                  "cmake -B out -DCMAKE_PREFIX_PATH=\"$PWD/moved prefix\"; "
                                  "grep \"^lull_DIR.*moved prefix\" out/CMakeCache.txt; "
                                  "cmake --build out; cp out/echo .",
                                  target));
}

TEST(a_cmake_project_on_the_shared_library_loses_nothing)
{
    const char *directory = scratch_path(".");

    build_with_cmake(directory, "lull::lull");
    assert_holds(shell(directory, "readelf -d echo"), "[liblull.so.0]");
    expect_nothing_lost_across_sigterm(directory);
}

TEST(cmake_has_a_target_for_dlopen)
{
    const char *directory = scratch_path(".");

    build_with_cmake(directory, "lull::dl");
    assert_holds(shell(directory, "readelf -d echo"), "[liblull-dl.so.0]");
}

TEST(a_cmake_project_on_the_static_library_loses_nothing)
{
    const char *directory = scratch_path(".");

    build_with_cmake(directory, "lull::static");
    shell(directory, "rm -r 'moved prefix'");
    expect_nothing_lost_across_sigterm(directory);
}

TEST(cmake_takes_only_a_version_that_fits)
{
    static const char project[] =
        "cmake_minimum_required(VERSION 3.19)\n"
        "project(versions NONE)\n"
        "foreach(version 0 " LULL_VERSION " 0.99 1 0...1 0...0.0.1 0..." LULL_VERSION
        " 0...<" LULL_VERSION ")\n"
        "  find_package(lull ${version} QUIET NO_DEFAULT_PATH PATHS prefix)\n"
        "  file(APPEND found ${lull_FOUND})\n"
        "endforeach()\n";
    const char *directory = scratch_path(".");

    scratch_write(scratch_text("%s/CMakeLists.txt", directory), project, strlen(project));
    shell(directory, INSTALL_AND_COPY_ECHO "cmake -B out");
    assert_string_equal(shell(directory, "cat found"), "11001010");
}

TEST(every_exported_function_has_a_man_page_that_declares_it)
{
    const char *directory = scratch_path(".");

    shell(directory, INSTALL_AND_COPY_ECHO
          "nm -D --defined-only prefix/lib/liblull.so | grep -o 'lull_[a-z0-9_]*' >names; "
          "cd prefix/share/man; for name in $(sed 's/_sized$//' ../../../names); do "
          "page=$(cut -c5- man3/$name.3); grep -q \"^[a-z].*[ *]$name(\" \"$page\" || "
          "{ echo \"$name is not on its page\" >&2; exit 1; }; done");
    assert_string_equal(shell(directory, "cd prefix/share/man/man3; "
                                         "groff -man -Tutf8 -ww -z lull.3 lull-*.3 2>&1"),
                        "");
    assert_holds(shell(directory, "cd prefix/share/man; "
                                  "groff -man -Tascii -P-cbou man3/lull_abort.3"),
                 "Resets the connection now.");
}

TEST(the_chosen_linker_does_every_link)
{
    const char *links =
        shell(scratch_path("."), "env -u MAKEFLAGS make -n -C \"$SOURCE_DIR\" BUILD=\"$PWD/build\" "
                                 "CC=cc LDFLAGS=-fuse-ld=lld all | grep '^cc ' | grep -v ' -c '");

    assert_holds(links, " -r ");
    assert_int_equal(occurrences(links, "-fuse-ld=lld"), occurrences(links, "\n"));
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
                        "lib64/cmake/lull/lullConfig.cmake 644 \n"
                        "lib64/cmake/lull/lullConfigVersion.cmake 644 \n"
                        "lib64/liblull-dl.so 777 liblull-dl.so.0\n"
                        "lib64/liblull-dl.so.0 777 liblull-dl.so." LULL_VERSION "\n"
                        "lib64/liblull-dl.so." LULL_VERSION " 644 \n"
                        "lib64/liblull.a 644 \n"
                        "lib64/liblull.so 777 liblull.so.0\n"
                        "lib64/liblull.so.0 777 liblull.so." LULL_VERSION "\n"
                        "lib64/liblull.so." LULL_VERSION " 644 \n"
                        "lib64/pkgconfig/lull-dl.pc 644 \n"
                        "lib64/pkgconfig/lull.pc 644 \n");
    assert_string_equal(shell(directory, "cd 'a stage/opt/lull/lib64/pkgconfig'; "
                                         "pkg-config --modversion ./lull.pc; "
                                         "pkg-config --variable=libdir ./lull.pc"),
                        LULL_VERSION "\n/opt/lull/lib64\n");
    assert_string_equal(shell(directory, "find 'a stage/opt' ! -perm -o=r"), "");
    assert_string_equal(shell(directory, MAKE STAGED "uninstall; find . ! -type d"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_program_on_the_shared_library_loses_nothing),
        GUARDED(a_program_on_the_static_library_loses_nothing),
        GUARDED(a_plugin_on_the_library_for_dlopen_loses_nothing),
        GUARDED(only_static_linking_replaces_the_programs_malloc),
        GUARDED(a_cmake_project_on_the_shared_library_loses_nothing),
        GUARDED(cmake_has_a_target_for_dlopen),
        GUARDED(a_cmake_project_on_the_static_library_loses_nothing),
        GUARDED(cmake_takes_only_a_version_that_fits),
        GUARDED(every_exported_function_has_a_man_page_that_declares_it),
        GUARDED(the_chosen_linker_does_every_link),
        GUARDED(destdir_stages_the_files_and_uninstall_removes_them),
    };

    return RUN_SUITE(tests);
}
