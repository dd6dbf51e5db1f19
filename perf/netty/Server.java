import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.netty.handler.codec.LineBasedFrameDecoder;
import io.netty.handler.flush.FlushConsolidationHandler;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The network workloads' server, on one event loop: ADDRESS MODE [SIZE]. */
final class Server {
    private static final int FRAME_MAX = 65536;

    public static void main(String[] args) throws Exception {
        Transport transport = Transport.start(args);
        if (args.length < 2) {
            throw new IllegalArgumentException("usage: ADDRESS MODE [SIZE] | --version");
        }
        Consumer<Channel> setUp = mode(args[1], args.length > 2 ? Integer.parseInt(args[2]) : 0);
        String pem = System.getenv("PERF_TLS_PEM");
        if (pem != null) {
            SslContext tls = SslContextBuilder.forServer(new File(pem), new File(pem))
                    .protocols("TLSv1.3").build();
            setUp = setUp.andThen(
                    channel -> channel.pipeline().addFirst(tls.newHandler(channel.alloc())));
        }
        EventLoopGroup loop = transport.group(1);
        Transport.announce(transport.listen(args[0], loop, loop, setUp));
    }

    private static Consumer<Channel> mode(String name, int size) {
        boolean batched = name.endsWith("-batched");
        switch (name) {
            case "echo":
            case "once":
                ChannelHandler shared = name.equals("echo") ? new Echo() : new Once();
                return channel -> {
                    if (size > 0) {
                        channel.config().setRecvByteBufAllocator(
                                new FixedRecvByteBufAllocator(size).maxMessagesPerRead(1));
                    }
                    channel.pipeline().addLast(shared);
                };
            case "lines":
            case "lines-batched":
                return channel -> channel.pipeline().addLast(
                        new LineBasedFrameDecoder(FRAME_MAX, false, false),
                        batched ? new Gather() : new Echo());
            case "lengths":
            case "lengths-batched":
                return channel -> channel.pipeline().addLast(
                        new LengthFieldBasedFrameDecoder(FRAME_MAX, 0, Integer.BYTES),
                        batched ? new Gather() : new Echo());
            case "reply":
                return channel -> channel.pipeline().addLast(
                        new FlushConsolidationHandler(Integer.MAX_VALUE), new Reply(false));
            case "reply-batched":
                return channel -> channel.pipeline().addLast(new Reply(true));
            case "fanout":
            case "fanout-batched":
                if (size < 1) {
                    throw new IllegalArgumentException(name + " needs a message size");
                }
                return channel -> channel.pipeline().addLast(new Fanout(size, batched));
            default:
                throw new IllegalArgumentException("there is no mode " + name);
        }
    }

    /** Clients end with a reset, which is not worth a stack trace. */
    static void drop(ChannelHandlerContext context, Throwable cause) {
        if (!(cause instanceof IOException)) {
            cause.printStackTrace();
        }
        context.close();
    }

    @ChannelHandler.Sharable
    private static class Echo extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            context.write(message, context.voidPromise());
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            context.flush();
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            drop(context, cause);
        }
    }

    @ChannelHandler.Sharable
    private static final class Once extends Echo {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            context.write(message).addListener(ChannelFutureListener.CLOSE);
        }
    }

    /** Copies the frames of one read into one buffer, which costs less than a write for each. */
    private static final class Gather extends Echo {
        private static final int ROOM = 16384;
        private ByteBuf output;

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (output == null) {
                output = context.alloc().ioBuffer(ROOM);
            }
            ByteBuf frame = (ByteBuf) message;
            output.writeBytes(frame);
            frame.release();
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            if (output != null) {
                context.writeAndFlush(output, context.voidPromise());
                output = null;
            }
        }
    }

    private static final class Reply extends Decoder {
        private static final int REQUEST_SIZE = 16;
        private final boolean batched;

        Reply(boolean batched) {
            this.batched = batched;
        }

        @Override
        void serve(ChannelHandlerContext context, ByteBuf input) {
            int whole = input.readableBytes() / REQUEST_SIZE * REQUEST_SIZE;
            int end = input.readerIndex() + whole;
            for (int at = input.readerIndex(); at < end; at += Long.BYTES) {
                input.setLongLE(at, ~input.getLongLE(at));
            }
            while (input.readerIndex() < end) {
                if (batched) {
                    context.write(input.readRetainedSlice(whole), context.voidPromise());
                } else {
                    context.writeAndFlush(
                            input.readRetainedSlice(REQUEST_SIZE), context.voidPromise());
                }
            }
        }
    }

    private static final class Fanout extends Decoder {
        private static final List<ChannelHandlerContext> SUBSCRIBERS = new ArrayList<>();
        private final int size;
        private final boolean batched;
        private boolean publisher;

        Fanout(int size, boolean batched) {
            this.size = size;
            this.batched = batched;
        }

        @Override
        void serve(ChannelHandlerContext context, ByteBuf input) {
            if (!publisher) {
                greet(context, input.readByte());
                return;
            }
            while (input.readableBytes() >= size) {
                int count = batched ? input.readableBytes() / size : 1;
                ByteBuf message = input.readSlice(count * size);
                for (ChannelHandlerContext subscriber : SUBSCRIBERS) {
                    subscriber.write(message.retainedDuplicate(), subscriber.voidPromise());
                }
            }
        }

        private void greet(ChannelHandlerContext context, byte role) {
            publisher = role == 'P';
            if (!publisher) {
                SUBSCRIBERS.add(context);
                context.write(context.alloc().ioBuffer(1).writeByte('S'), context.voidPromise());
            }
        }

        @Override
        void flush(ChannelHandlerContext context) {
            if (publisher) {
                SUBSCRIBERS.forEach(ChannelHandlerContext::flush);
            } else {
                context.flush();
            }
        }

        /** Netty calls this from a task of its own, so never while the list is being walked. */
        @Override
        public void channelInactive(ChannelHandlerContext context) throws Exception {
            SUBSCRIBERS.remove(context);
            super.channelInactive(context);
        }
    }
}
