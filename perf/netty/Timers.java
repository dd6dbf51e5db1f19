import io.netty.channel.EventLoop;
import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** The counterpart of perf/micro/timers.c. Netty has no restart: it is a stop and a start. */
abstract class Timers {
    private static final int SHORTEST_MS = 10 * 60_000;
    private static final int SPREAD_MS = 60 * 60_000;
    private static final int SHARE = 10;
    private static final int PROBES = 100;
    private static final int PROBE_MS = 20;
    private static final int VERDICT_MS = 30;

    final EventLoop loop;
    final AtomicInteger fired = new AtomicInteger();
    private final SplittableRandom random = new SplittableRandom(1);
    private final Runnable nextTurn = this::turn;
    private final int[] order;
    private final int[] delaysMs;
    private final int batch;
    private long stopAtNs, calls, startNs, restartNs, stopNs;

    Timers(EventLoop loop, int count) {
        this.loop = loop;
        order = IntStream.range(0, count).toArray();
        delaysMs = new int[count];
        batch = count / SHARE;
    }

    abstract void start(int timer, int delayMs);

    abstract void stop(int timer);

    Micro.Round populate() {
        draw(order.length);
        onLoop(() -> startFirst(order.length));
        return this::measure;
    }

    private void onLoop(Runnable task) {
        loop.submit(task).syncUninterruptibly();
    }

    private void draw(int count) {
        for (int i = 0; i < count; i++) {
            int other = random.nextInt(i, order.length);
            int timer = order[other];
            order[other] = order[i];
            order[i] = timer;
            delaysMs[i] = SHORTEST_MS + random.nextInt(SPREAD_MS);
        }
    }

    private void startFirst(int count) {
        for (int i = 0; i < count; i++) {
            start(order[i], delaysMs[i]);
        }
    }

    private void stopFirst(int count) {
        for (int i = 0; i < count; i++) {
            stop(order[i]);
        }
    }

    private void turn() {
        draw(2 * batch);
        long beganNs = System.nanoTime();
        stopFirst(batch);
        long stoppedNs = System.nanoTime();
        for (int i = batch; i < 2 * batch; i++) {
            stop(order[i]);
            start(order[i], delaysMs[i]);
        }
        long restartedNs = System.nanoTime();
        startFirst(batch);
        long startedNs = System.nanoTime();

        calls += batch;
        stopNs += stoppedNs - beganNs;
        restartNs += restartedNs - stoppedNs;
        startNs += startedNs - restartedNs;
        if (startedNs - stopAtNs < 0) {
            loop.execute(nextTurn);
        } else {
            Micro.DONE.release();
        }
    }

    private void verify() throws InterruptedException {
        fired.set(0);
        onLoop(() -> {
            stopFirst(2 * PROBES);
            for (int i = 0; i < 2 * PROBES; i++) {
                start(order[i], PROBE_MS);
                if (i < PROBES) {
                    stop(order[i]);
                }
            }
        });
        for (int tries = 0; tries < 300 && fired.get() < PROBES; tries++) {
            Thread.sleep(VERDICT_MS);
        }
        if (fired.get() != PROBES) {
            throw new IllegalStateException(fired + " timers fired, not " + PROBES);
        }
        onLoop(() -> startFirst(2 * PROBES));
    }

    private String measure(long durationNs) throws InterruptedException {
        calls = startNs = restartNs = stopNs = 0;
        stopAtNs = System.nanoTime() + durationNs;
        loop.execute(nextTurn);
        Micro.DONE.acquire();
        verify();
        return String.format(Locale.ROOT, "{\"start\": %.2f, \"restart\": %.2f, \"stop\": %.2f}",
                (double) startNs / calls, (double) restartNs / calls, (double) stopNs / calls);
    }

    /** The event loop's own heap. */
    static final class Scheduled extends Timers {
        private final Runnable task = fired::incrementAndGet;
        private final Future<?>[] armed;

        Scheduled(EventLoop loop, int count) {
            super(loop, count);
            armed = new Future<?>[count];
        }

        @Override
        void start(int timer, int delayMs) {
            armed[timer] = loop.schedule(task, delayMs, TimeUnit.MILLISECONDS);
        }

        @Override
        void stop(int timer) {
            armed[timer].cancel(false);
        }
    }

    /** A call only queues its request. The wheel's own thread does the rest, which is not timed. */
    static final class Wheel extends Timers {
        private final HashedWheelTimer wheel =
                new HashedWheelTimer(1, TimeUnit.MILLISECONDS, 1 << 16);
        private final TimerTask task = timeout -> fired.incrementAndGet();
        private final Timeout[] armed;

        Wheel(EventLoop loop, int count) {
            super(loop, count);
            armed = new Timeout[count];
            // Started from the loop, its thread would inherit the loop's one CPU.
            wheel.start();
        }

        @Override
        void start(int timer, int delayMs) {
            armed[timer] = wheel.newTimeout(task, delayMs, TimeUnit.MILLISECONDS);
        }

        @Override
        void stop(int timer) {
            armed[timer].cancel();
        }
    }
}
