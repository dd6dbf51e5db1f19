/* lull_send_file(). This program's own preadv2() stands between the runtime and the disk. */
#include "tests/support/suite.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static struct {
    atomic_bool cold;    /* nothing is in the page cache */
    atomic_bool stalled; /* reads that may wait do so */
    atomic_int error;    /* for reads that may wait */
    atomic_uint waits;
    _Atomic size_t longest_read;
} disk;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t preadv2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    struct iovec room = *pieces;
    int error = disk.cold ? EAGAIN : 0;

    CHECK_EQUAL(count, 1);
    if (!(flags & RWF_NOWAIT)) {
        CHECK(!lull_current_worker());
        disk.waits++;
        CHECK(EVENTUALLY(!disk.stalled));
        error = disk.error;
    }
    if (error) {
        errno = error;
        return -1;
    }
    if (disk.longest_read && room.iov_len > disk.longest_read)
        room.iov_len = disk.longest_read;
    return syscall(SYS_preadv2, fd, &room, 1, offset, 0, flags);
}

static struct {
    int fd;
    uint64_t offset, len;
    int result;
} range;

static void send_range(lull_conn *conn)
{
    range.result = lull_send_file(conn, range.fd, range.offset, range.len);
    if (range.result == 0)
        probe_of(conn)->sent += range.len;
}

static int send_file(probe *p, int fd, uint64_t offset, uint64_t len)
{
    range = (typeof(range)){.fd = fd, .offset = offset, .len = len};
    probe_do(p, send_range);
    return range.result;
}

static const char *pattern_path(size_t len)
{
    const char *path = scratch_path("file");

    scratch_write_pattern(path, len);
    return path;
}

static probe *accept_on(fixture *f)
{
    memset(&disk, 0, sizeof disk);
    return probe_accept(f, (lull_handler){0});
}

static void expect_whole(probe *p, size_t len)
{
    probe_close_and_expect_all(p);
    assert_int_equal(fixture_stop(p->f)->bytes_delivered, len);
}

static void expect_cut(probe *p, size_t len, int error)
{
    const client_stream stream = client_read_to_end(p->fd, 0);

    assert_int_equal(stream.bytes, len);
    assert_true(stream.intact);
    assert_int_equal(stream.error, -ECONNRESET);
    assert_int_equal(probe_outcome(p)->error, error);
    assert_int_equal(p->outcome.delivered, len);
    assert_int_equal(p->outcome.accepted, p->sent);
}

TEST(ranges_keep_their_place_among_other_sends)
{
    static const size_t lens[] = {1, 0, 100, KIB(4), KIB(256) - 64, KIB(256), 1, 1, 1, MIB(1) + 1};
    const int fd = scratch_pattern_file(MIB(8));

    for (unsigned variant = 0; variant < 4; variant++) {
        probe *p = accept_on(fixture_new());
        disk.cold = variant & 1;
        disk.longest_read = variant & 2 ? 9999 : 0;
        for (size_t i = 0; i < 3 * COUNT_OF(lens); i++) {
            if (i % 3 == 1)
                assert_int_equal(probe_send(p, lens[i % COUNT_OF(lens)]), 0);
            else
                assert_int_equal(send_file(p, fd, p->sent, lens[i % COUNT_OF(lens)]), 0);
        }
        expect_whole(p, p->sent);
        assert_true(disk.waits || !disk.cold);
        assert_int_equal(lseek(fd, 0, SEEK_CUR), 0);
    }
}

TEST(the_caller_may_close_and_unlink_the_file_at_once)
{
    probe *p = accept_on(fixture_new());
    const char *path = pattern_path(MIB(4));
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    assert_int_equal(send_file(p, fd, 0, MIB(4)), 0);
    close(fd);
    assert_int_equal(unlink(path), 0);
    expect_whole(p, MIB(4));
}

TEST(a_file_that_is_really_out_of_the_cache_arrives)
{
    probe *p = accept_on(fixture_new());
    const int fd = scratch_pattern_file(MIB(4));

    assert_int_equal(fdatasync(fd), 0);
    assert_int_equal(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
    assert_int_equal(send_file(p, fd, 0, MIB(4)), 0);
    expect_whole(p, MIB(4));
}

TEST(a_tmpfs_file_arrives)
{
    probe *p = accept_on(fixture_new());
    const int fd = guard_fd(memfd_create("file", MFD_CLOEXEC));

    scratch_write_pattern(scratch_text("/proc/self/fd/%d", fd), MIB(2));
    assert_int_equal(send_file(p, fd, 0, MIB(2)), 0);
    expect_whole(p, MIB(2));
}

TEST(a_file_far_above_the_limits_takes_little_memory_and_holds_input_back)
{
    const uint64_t len = (uint64_t)MIB(1) * 5000;
    fixture *f = fixture_new();
    const int fd = scratch_pattern_file(0);
    char *piece = guard_alloc(MIB(1));

    f->config.send_limit = f->config.memory_limit = MIB(2);
    probe *p = accept_on(f);
    assert_int_equal(ftruncate(fd, (off_t)len), 0);
    assert_int_equal(send_file(p, fd, 0, len), 0);
    assert_int_equal(send_file(p, fd, 0, len), 0);
    assert_false(probe_writable(p));
    for (int i = 0; i < 16; i++) {
        assert_int_equal(client_read(p->fd, piece, MIB(1)), 0);
        assert_in_range(fixture_stats(f).memory_held, 0, MIB(1));
    }
    assert_in_range(probe_queued(p), 2 * len - MIB(20), 2 * len - MIB(15));
    probe_do(p, lull_abort);
    assert_int_equal(probe_outcome(p)->accepted, 2 * len);
}

TEST(on_writable_follows_a_file)
{
    probe *p = accept_on(fixture_new());

    assert_int_equal(send_file(p, scratch_pattern_file(MIB(4)), 0, MIB(4)), 0);
    assert_true(client_receives_pattern(p->fd, 0, MIB(4)));
    WAIT_UNTIL(p->writables == 1);
}

TEST(each_file_counts_towards_the_send_limit)
{
    fixture *f = fixture_new();
    const int fd = scratch_pattern_file(100);
    int result;

    f->config.send_limit = MIB(1);
    probe *p = accept_on(f);
    disk.cold = disk.stalled = true;
    while ((result = send_file(p, fd, p->sent, 1)) == 0)
        assert_in_range(p->sent, 1, 18);
    assert_int_equal(result, -ENOBUFS);
    assert_in_range(p->sent, 16, 18);
    disk.stalled = false;
    expect_cut(p, p->sent, -ENOBUFS);
}

TEST(a_file_that_shrinks_ends_the_stream_at_the_gap)
{
    probe *p = accept_on(fixture_new());
    const int fd = scratch_pattern_file(MIB(8));

    assert_int_equal(send_file(p, fd, 0, MIB(8)), 0);
    assert_int_equal(probe_send(p, 100), 0);
    assert_int_equal(ftruncate(fd, MIB(3) + 1), 0);
    expect_cut(p, MIB(3) + 1, -ENODATA);
}

TEST(a_read_error_ends_the_stream_after_the_earlier_sends)
{
    probe *p = accept_on(fixture_new());

    disk.cold = true;
    disk.error = EIO;
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    assert_int_equal(send_file(p, scratch_pattern_file(100), 0, 100), 0);
    expect_cut(p, PROBE_STUCK_BYTES, -EIO);
}

static probe *stall_in_mid_read(fixture *f)
{
    probe *p = accept_on(f);

    disk.cold = disk.stalled = true;
    assert_int_equal(send_file(p, scratch_pattern_file(MIB(1)), 0, MIB(1)), 0);
    WAIT_UNTIL(disk.waits);
    return p;
}

TEST(a_slow_disk_stops_neither_the_worker_nor_a_clean_exit)
{
    probe *p = stall_in_mid_read(fixture_new());

    assert_int_equal(probe_send(p, 100), 0);
    lull_shutdown(p->f->runtime);
    WAIT_UNTIL(lull_current_phase(p->f->runtime) == LULL_FLUSHING);
    disk.stalled = false;
    assert_whole_stream(client_read_to_end(p->fd, 0), MIB(1) + 100);
    assert_true(fixture_wait(p->f)->clean);
}

TEST(an_abort_waits_neither_for_the_disk_nor_for_the_pool)
{
    fixture *f = fixture_new();

    f->config.blocking_threads = 1;
    probe *reading = stall_in_mid_read(f), *waiting = probe_accept(f, (lull_handler){0});
    assert_int_equal(send_file(waiting, scratch_pattern_file(100), 0, 100), 0);
    probe_settle(waiting);
    probe_do(reading, lull_abort);
    probe_do(waiting, lull_abort);
    expect_cut(reading, 0, -ECONNABORTED);
    expect_cut(waiting, 0, -ECONNABORTED);
    disk.stalled = false;
    WAIT_UNTIL(fixture_stats(f).memory_held == 0);
    assert_int_equal(fixture_stop(f)->bytes_abandoned, MIB(1) + 100);
}

TEST(the_deadline_in_mid_read_counts_the_files_as_cut)
{
    fixture *f = fixture_new();

    f->config.blocking_threads = 1;
    probe *reading = stall_in_mid_read(f), *waiting = probe_accept(f, (lull_handler){0});
    assert_int_equal(send_file(waiting, scratch_pattern_file(100), 0, 100), 0);
    lull_shutdown_within(f->runtime, 0, LULL_MS(20));
    WAIT_UNTIL(fixture_stats(f).connections_cut == 2);
    disk.stalled = false;
    assert_int_equal(fixture_wait(f)->bytes_cut, MIB(1) + 100);
    expect_cut(reading, 0, -ETIMEDOUT);
    expect_cut(waiting, 0, -ETIMEDOUT);
}

TEST(a_bad_descriptor_or_range_is_refused_and_harms_nothing)
{
    probe *p = accept_on(fixture_new());
    const char *path = pattern_path(100);
    const int fd = guard_fd(open(path, O_RDONLY | O_CLOEXEC));

    assert_int_equal(send_file(p, -1, 0, 1), -EBADF);
    assert_int_equal(send_file(p, guard_fd(open(path, O_WRONLY | O_CLOEXEC)), 0, 1), -EBADF);
    assert_int_equal(send_file(p, guard_fd(open(path, O_PATH | O_CLOEXEC)), 0, 1), -EBADF);
    assert_int_equal(send_file(p, guard_fd(open(scratch_path(""), O_CLOEXEC)), 0, 1), -EINVAL);
    assert_int_equal(send_file(p, guard_fd(open("/dev/zero", O_CLOEXEC)), 0, 0), -EINVAL);
    assert_int_equal(send_file(p, p->fd, 0, 0), -EINVAL);
    assert_int_equal(send_file(p, fd, 0, 101), -EINVAL);
    assert_int_equal(send_file(p, fd, 101, 0), -EINVAL);
    assert_int_equal(send_file(p, fd, 2, UINT64_MAX), -EINVAL);
    assert_int_equal(send_file(p, fd, 100, 0), 0);
    assert_int_equal(send_file(p, fd, 0, 100), 0);
    probe_do(p, lull_close_write);
    assert_int_equal(send_file(p, fd, 0, 100), -EPIPE);
    expect_whole(p, 100);
}

TEST(a_short_range_in_the_cache_takes_no_descriptor)
{
    probe *p = accept_on(fixture_new());
    const int fd = scratch_pattern_file(KIB(16));

    if (syscall(SYS_preadv2, fd, &(struct iovec){(char[1]){0}, 1}, 1, 0L, 0L, RWF_NOWAIT) != 1)
        skip(); /* this file system cannot tell what it has in the cache */
    process_limit_fds(3);
    assert_int_equal(send_file(p, fd, 0, KIB(16)), 0);
    expect_whole(p, KIB(16));
}

TEST(running_out_of_descriptors_leaves_no_hole)
{
    probe *p = accept_on(fixture_new());
    const int fd = scratch_pattern_file(MIB(1));

    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    process_limit_fds(3);
    assert_int_equal(send_file(p, fd, 0, MIB(1)), -EMFILE);
    assert_int_equal(probe_send(p, 1), -EPIPE);
    expect_cut(p, PROBE_STUCK_BYTES, -EMFILE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(ranges_keep_their_place_among_other_sends),
        GUARDED(the_caller_may_close_and_unlink_the_file_at_once),
        GUARDED(a_file_that_is_really_out_of_the_cache_arrives),
        GUARDED(a_tmpfs_file_arrives),
        GUARDED(a_file_far_above_the_limits_takes_little_memory_and_holds_input_back),
        GUARDED(on_writable_follows_a_file),
        GUARDED(each_file_counts_towards_the_send_limit),
        GUARDED(a_file_that_shrinks_ends_the_stream_at_the_gap),
        GUARDED(a_read_error_ends_the_stream_after_the_earlier_sends),
        GUARDED(a_slow_disk_stops_neither_the_worker_nor_a_clean_exit),
        GUARDED(an_abort_waits_neither_for_the_disk_nor_for_the_pool),
        GUARDED(the_deadline_in_mid_read_counts_the_files_as_cut),
        GUARDED(a_bad_descriptor_or_range_is_refused_and_harms_nothing),
        GUARDED(a_short_range_in_the_cache_takes_no_descriptor),
        GUARDED(running_out_of_descriptors_leaves_no_hole),
    };
    return RUN_SUITE(tests);
}
