import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.DuplexChannel;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** The exit drills' server; perf/exit/protocol.h gives its protocol. It exits from a JVM hook. */
final class Exit {
    private enum Style {
        /** shutdownGracefully() alone. */
        PLAIN,
        /** First stops serving input, flushes each channel, and closes it when that is written. */
        FLUSH,
        /** As FLUSH, but half-closes, and discards input until the peer's EOF. */
        LINGER
    }

    private static final long TIMEOUT_MS = 15_000;
    private static final int LARGEST_REPLY = 64 << 20;
    private static final AtomicLong COUNTER = new AtomicLong();
    private static final ChannelGroup CLIENTS =
            new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE);

    public static void main(String[] args) throws Exception {
        Transport transport = Transport.start(args);
        if (args.length != 2) {
            throw new IllegalArgumentException("usage: QUIET_MS|default plain|flush|linger");
        }
        Long quietMs = args[0].equals("default") ? null : Long.valueOf(args[0]);
        Style style = Style.valueOf(args[1].toUpperCase(Locale.ROOT));
        EventLoopGroup boss = transport.group(1);
        EventLoopGroup workers = transport.group(Runtime.getRuntime().availableProcessors());
        Channel listener = transport.listen("127.0.0.1:0", boss, workers, channel -> {
            CLIENTS.add(channel);
            channel.pipeline().addLast(new Service());
        });
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            if (style != Style.PLAIN) {
                listener.close().syncUninterruptibly();
                CLIENTS.forEach(client -> client.eventLoop().execute(() -> finish(client, style)));
                CLIENTS.newCloseFuture().awaitUninterruptibly(TIMEOUT_MS);
            }
            Future<?> bossStopped = stop(boss, quietMs);
            stop(workers, quietMs).awaitUninterruptibly();
            bossStopped.awaitUninterruptibly();
            System.out.print("applied ");
            System.out.println(COUNTER.get());
        }));
        Transport.announce(listener);
    }

    private static Future<?> stop(EventLoopGroup group, Long quietMs) {
        return quietMs == null
                ? group.shutdownGracefully()
                : group.shutdownGracefully(quietMs, TIMEOUT_MS, TimeUnit.MILLISECONDS);
    }

    private static void finish(Channel client, Style style) {
        if (!client.isActive()) {
            return;
        }
        client.pipeline().get(Service.class).discarding = true;
        ChannelFutureListener halfClose = written -> ((DuplexChannel) client).shutdownOutput();
        client.writeAndFlush(Unpooled.EMPTY_BUFFER)
                .addListener(style == Style.LINGER ? halfClose : ChannelFutureListener.CLOSE);
    }

    private static final class Service extends Decoder {
        private static final long CHATTER = 0;
        private static final long INCREMENT = 1;
        boolean discarding;

        @Override
        void serve(ChannelHandlerContext context, ByteBuf input) {
            if (discarding) {
                input.skipBytes(input.readableBytes());
            }
            ByteBuf output = context.alloc().ioBuffer(input.readableBytes());
            while (input.readableBytes() >= Long.BYTES) {
                long request = input.readLong();
                if (request == INCREMENT) {
                    output.writeLong(COUNTER.incrementAndGet());
                } else if (request < 0 || request > LARGEST_REPLY) {
                    context.close();
                } else if (request != CHATTER) {
                    output.writeBytes(pattern((int) request));
                }
            }
            if (output.isReadable()) {
                context.write(output, context.voidPromise());
            } else {
                output.release();
            }
        }

        private static byte[] pattern(int length) {
            byte[] bytes = new byte[length];
            for (int i = 0; i < length; i++) {
                bytes[i] = (byte) (i % 251);
            }
            return bytes;
        }
    }
}
