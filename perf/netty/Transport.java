import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.Version;
import java.net.InetSocketAddress;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** The transport that NETTY_TRANSPORT names, or else the first of io_uring, epoll and nio. */
class Transport {
    private final String name;
    private final IntFunction<EventLoopGroup> groups;
    private final Class<? extends ServerChannel> listener;

    Transport(
            String name, IntFunction<EventLoopGroup> groups, Class<? extends ServerChannel> type) {
        this.name = name;
        this.groups = groups;
        this.listener = type;
    }

    // Netty 4.2 deprecates the only event loop groups that 4.1 has.
    @SuppressWarnings("deprecation")
    static Transport choose() throws ReflectiveOperationException {
        String wanted = System.getenv().getOrDefault("NETTY_TRANSPORT", "");
        Transport uring = wanted.matches("|io_uring") ? uring() : null;
        if (uring != null) {
            return uring;
        }
        if (wanted.matches("|epoll") && Epoll.isAvailable()) {
            return new Transport("epoll", EpollEventLoopGroup::new, EpollServerSocketChannel.class);
        }
        if (wanted.matches("|nio")) {
            return new Transport("nio", NioEventLoopGroup::new, NioServerSocketChannel.class);
        }
        throw new IllegalArgumentException("NETTY_TRANSPORT: " + wanted + " is not available");
    }

    /** Uring is compiled only against jars that have io_uring. */
    private static Transport uring() throws ReflectiveOperationException {
        try {
            return (Transport) Class.forName("Uring").getDeclaredMethod("ifAvailable").invoke(null);
        } catch (ClassNotFoundException absent) {
            return null;
        }
    }

    /** Every program begins here: it answers --version, and dies of any thread's exception. */
    static Transport start(String[] args) throws ReflectiveOperationException {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        Transport transport = choose();
        if (args.length == 1 && args[0].equals("--version")) {
            String netty = Version.identify().get("netty-common").artifactVersion();
            System.out.printf("Netty %s on %s, Java %s%n", netty.replace(".Final", ""),
                    transport.name, System.getProperty("java.version"));
            System.exit(0);
        }
        return transport;
    }

    /** With 0 threads, Netty's default number. */
    EventLoopGroup group(int threads) {
        return groups.apply(threads);
    }

    void configure(ServerBootstrap bootstrap) {
        bootstrap.channel(listener)
                .option(ChannelOption.SO_BACKLOG, 4096)
                .childOption(ChannelOption.TCP_NODELAY, true);
    }

    Channel listen(
            String address, EventLoopGroup boss, EventLoopGroup workers, Consumer<Channel> setUp) {
        ServerBootstrap bootstrap = new ServerBootstrap().group(boss, workers);
        configure(bootstrap);
        bootstrap.childHandler(new ChannelInitializer<Channel>() {
            @Override
            protected void initChannel(Channel channel) {
                setUp.accept(channel);
            }
        });
        int colon = address.lastIndexOf(':');
        int port = Integer.parseInt(address.substring(colon + 1));
        return bootstrap.bind(address.substring(0, colon), port).syncUninterruptibly().channel();
    }

    static void announce(Channel listener) {
        InetSocketAddress bound = (InetSocketAddress) listener.localAddress();
        System.out.println(
                "listening on " + bound.getAddress().getHostAddress() + ":" + bound.getPort());
    }
}
