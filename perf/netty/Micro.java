import com.sun.management.OperatingSystemMXBean;
import io.netty.channel.EventLoop;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;

/** The counterpart of perf/micro/harness.c: the same commands, placement and output. */
final class Micro {
    interface Round {
        String run(long durationNs) throws InterruptedException;
    }

    static final Semaphore DONE = new Semaphore(0);
    private static int[] cpus;

    public static void main(String[] args) throws Exception {
        Transport transport = Transport.start(args);
        cpus = usableCpus();
        Round round = prepare(transport, args);
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null; ) {
            System.out.println(round.run((long) (Double.parseDouble(line) * 1e9)));
        }
        System.exit(0);
    }

    private static Round prepare(Transport transport, String[] args) {
        EventLoop first = startLoop(transport, 0);
        switch (args.length == 0 ? "" : args[0]) {
            case "posts":
                return new Posts(first, null).fromThreads(Integer.parseInt(args[1]));
            case "stream":
                return new Posts(first, startLoop(transport, 1)).stream();
            case "pingpong":
                return new Posts(first, startLoop(transport, 1)).pingPong();
            case "timers":
                int count = Integer.parseInt(args[1]);
                boolean wheel = args.length > 2 && args[2].equals("wheel");
                return (wheel ? new Timers.Wheel(first, count) : new Timers.Scheduled(first, count))
                        .populate();
            default:
                throw new IllegalArgumentException(
                        "usage: posts PRODUCERS | stream | pingpong | timers COUNT [wheel]");
        }
    }

    private static EventLoop startLoop(Transport transport, int seat) {
        EventLoop loop = transport.group(1).next();
        loop.submit(() -> takeSeat(seat)).syncUninterruptibly();
        return loop;
    }

    private static int[] usableCpus() throws IOException {
        String mask = Files.readString(Path.of("/proc/self/status"))
                .replaceAll("(?s).*Cpus_allowed:\\s*(\\S+).*", "$1").replace(",", "");
        BigInteger bits = new BigInteger(mask, 16);
        return IntStream.range(0, bits.bitLength()).filter(bits::testBit).toArray();
    }

    /** Java has no call that pins a thread. */
    static void takeSeat(int seat) {
        int cpu = cpus[seat == 0 || cpus.length == 1 ? 0 : 1 + (seat - 1) % (cpus.length - 1)];
        try {
            Path thread = Files.readSymbolicLink(Path.of("/proc/thread-self")).getFileName();
            Process taskset = new ProcessBuilder("taskset", "-pc", "" + cpu, "" + thread).start();
            if (taskset.waitFor() != 0) {
                throw new IllegalStateException("taskset failed");
            }
        } catch (IOException | InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    static long cpuNs() {
        return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime();
    }
}
