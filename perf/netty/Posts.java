import io.netty.channel.EventLoop;
import java.util.Locale;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;

/** The counterpart of perf/micro/posts.c, through EventLoop.execute(). */
final class Posts {
    private static final int BURST = 1024;
    private static final int WINDOW_BURSTS = 64;
    private static final int RALLY = 64;

    // The receiver's counters lie in the middle of arrays, to have their cache lines to themselves.
    private static final int PADDED = 64;
    private static final int COUNT = 32;
    private static final int SUM = 33;
    private static final int CLAIMED = 32;
    private static final int FINISHED = 33;
    private static final long[] RECEIVED = new long[PADDED];
    private static final AtomicLongArray BURSTS = new AtomicLongArray(PADDED);

    private final AtomicLong sentCount = new AtomicLong();
    private final AtomicLong sentSum = new AtomicLong();
    private final EventLoop receiver;
    private final EventLoop sender;
    private final Runnable credit = this::onCredit;
    private final Runnable pong = this::onPong;
    private volatile long stopAtNs;
    private int retired;

    Posts(EventLoop receiver, EventLoop sender) {
        this.receiver = receiver;
        this.sender = sender;
    }

    private boolean timeIsUp() {
        return System.nanoTime() - stopAtNs >= 0;
    }

    private static long receive(long number) {
        RECEIVED[SUM] += number;
        return ++RECEIVED[COUNT];
    }

    private void sendBurst() {
        long first = sentCount.getAndAdd(BURST);
        long sum = 0;
        for (int i = 1; i <= BURST; i++) {
            long number = first + i;
            sum += number;
            receiver.execute(() -> onPost(number));
        }
        sentSum.addAndGet(sum);
    }

    private void onPost(long number) {
        if (receive(number) % BURST != 0) {
            return;
        }
        if (sender == null) {
            BURSTS.incrementAndGet(FINISHED);
        } else {
            sender.execute(credit);
        }
    }

    private void produce() {
        while (!timeIsUp()) {
            long burst = BURSTS.getAndIncrement(CLAIMED);
            while (burst >= BURSTS.get(FINISHED) + WINDOW_BURSTS) {
                Thread.yield();
            }
            sendBurst();
        }
        receiver.execute(Micro.DONE::release);
    }

    Micro.Round fromThreads(int count) {
        ExecutorService[] producers = new ExecutorService[count];
        for (int i = 0; i < count; i++) {
            int seat = 1 + i;
            producers[i] = Executors.newSingleThreadExecutor();
            producers[i].execute(() -> Micro.takeSeat(seat));
        }
        return measure(() -> {
            for (ExecutorService producer : producers) {
                producer.execute(this::produce);
            }
            Micro.DONE.acquireUninterruptibly(count);
        });
    }

    private void onCredit() {
        if (!timeIsUp()) {
            sendBurst();
        } else if (++retired % WINDOW_BURSTS == 0) {
            Micro.DONE.release();
        }
    }

    Micro.Round stream() {
        return measure(() -> {
            for (int i = 0; i < WINDOW_BURSTS; i++) {
                sender.execute(credit);
            }
            Micro.DONE.acquireUninterruptibly();
        });
    }

    private void onPong() {
        if (sentCount.get() % RALLY == 0 && timeIsUp()) {
            Micro.DONE.release();
            return;
        }
        long number = sentCount.incrementAndGet();
        sentSum.addAndGet(number);
        receiver.execute(() -> {
            receive(number);
            sender.execute(pong);
        });
    }

    Micro.Round pingPong() {
        return measure(() -> {
            sender.execute(pong);
            Micro.DONE.acquireUninterruptibly();
        });
    }

    private Micro.Round measure(Runnable workload) {
        return durationNs -> {
            long countBefore = RECEIVED[COUNT];
            long cpuBeforeNs = Micro.cpuNs();
            long beganNs = System.nanoTime();
            stopAtNs = beganNs + durationNs;
            workload.run();
            long wallNs = System.nanoTime() - beganNs;
            long cpuNs = Micro.cpuNs() - cpuBeforeNs;

            if (RECEIVED[COUNT] != sentCount.get() || RECEIVED[SUM] != sentSum.get()) {
                throw new IllegalStateException(String.format(
                        "posted %s with sum %s, ran %d with sum %d",
                        sentCount, sentSum, RECEIVED[COUNT], RECEIVED[SUM]));
            }
            double count = RECEIVED[COUNT] - countBefore;
            if (count == 0) {
                throw new IllegalStateException("no post ran in the time given");
            }
            return String.format(Locale.ROOT, "{\"rate\": %.0f, \"cpu\": %.2f}",
                    count * 1e9 / wallNs, cpuNs / count);
        };
    }
}
