import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.util.List;

/** A handler that serves whole messages in place, and flushes once when a read is complete. */
abstract class Decoder extends ByteToMessageDecoder {
    /** Consumes what it can; the rest comes back joined with the next read. */
    abstract void serve(ChannelHandlerContext context, ByteBuf input);

    void flush(ChannelHandlerContext context) {
        context.flush();
    }

    @Override
    protected final void decode(ChannelHandlerContext context, ByteBuf input, List<Object> out) {
        serve(context, input);
    }

    @Override
    public final void channelReadComplete(ChannelHandlerContext context) throws Exception {
        flush(context);
        super.channelReadComplete(context);
    }

    @Override
    public final void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        Server.drop(context, cause);
    }
}
