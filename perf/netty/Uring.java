import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.uring.IoUring;
import io.netty.channel.uring.IoUringAdaptiveBufferRingAllocator;
import io.netty.channel.uring.IoUringBufferRingConfig;
import io.netty.channel.uring.IoUringChannelOption;
import io.netty.channel.uring.IoUringIoHandler;
import io.netty.channel.uring.IoUringIoHandlerConfig;
import io.netty.channel.uring.IoUringServerSocketChannel;

/** Netty 4.2's io_uring transport, with a buffer ring: without one it has no multishot receive. */
final class Uring extends Transport {
    private static final short BUFFER_GROUP = 0;
    private static final short BUFFERS = 4096;

    private Uring() {
        super("io_uring", Uring::newGroup, IoUringServerSocketChannel.class);
    }

    static Transport ifAvailable() {
        boolean usable = IoUring.isAvailable() && IoUring.isRegisterBufferRingSupported();
        return usable ? new Uring() : null;
    }

    private static EventLoopGroup newGroup(int threads) {
        IoUringBufferRingConfig buffers = IoUringBufferRingConfig.builder()
                .bufferGroupId(BUFFER_GROUP)
                .bufferRingSize(BUFFERS)
                .batchSize(BUFFERS / 16)
                .allocator(new IoUringAdaptiveBufferRingAllocator())
                .build();
        IoUringIoHandlerConfig config = new IoUringIoHandlerConfig()
                .setRingSize(4096)
                .setCqSize(16384)
                .setBufferRingConfig(buffers);
        return new MultiThreadIoEventLoopGroup(threads, IoUringIoHandler.newFactory(config));
    }

    @Override
    void configure(ServerBootstrap bootstrap) {
        super.configure(bootstrap);
        bootstrap.childOption(IoUringChannelOption.IO_URING_BUFFER_GROUP_ID, BUFFER_GROUP);
    }
}
