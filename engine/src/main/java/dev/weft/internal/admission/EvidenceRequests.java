package dev.weft.internal.admission;

import dev.weft.internal.control.MemberPort;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.MessageDecoder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Asks the extra ranks that come to a job that cannot start yet what their hosts know of the end of
 * an earlier job. Often they are the very ranks whose end is in doubt.
 */
final class EvidenceRequests implements FramedSocket.Handler, AutoCloseable {
  private final MemberPort port;
  private final long job;

  /** Only the event loop uses it. */
  private final List<FramedSocket> connections = new ArrayList<>();

  private final Queue<byte[]> answers = new ConcurrentLinkedQueue<>();
  private volatile boolean closed;

  EvidenceRequests(MemberPort port, long job) {
    this.port = port;
    this.job = job;
    port.passNewcomersTo(this::arrived);
  }

  /** Moves the answers so far into the evidence. */
  void drainTo(EndEvidence evidence) {
    for (byte[] answer = answers.poll(); answer != null; answer = answers.poll()) {
      evidence.add(new MessageDecoder(answer));
    }
  }

  private void arrived(Acceptor.Incoming incoming) {
    // A launched rank would take this one for a member.
    if (closed || !((ConnectRequest.ToWait) incoming.request()).isExtra()) {
      incoming.postpone();
      return;
    }
    FramedSocket connection = incoming.admit();
    connections.add(connection);
    connection.handOver(this);
    connection.send(NewcomerQueue.Frame.QUESTION.begin().putLong(job).toBytes());
  }

  /** It gets no reply, so the newcomer comes again in a few seconds, with fresh evidence. */
  @Override
  public void received(FramedSocket from, MessageDecoder frame) {
    if (frame.getFlag()) {
      answers.add(frame.getBytes());
    }
  }

  @Override
  public void ended(FramedSocket from, @Nullable IOException cause) {
    from.close();
    connections.remove(from);
  }

  @Override
  public void close() {
    closed = true;
    port.passNewcomersTo(null);
    port.loop().execute(() -> List.copyOf(connections).forEach(each -> ended(each, null)));
  }
}
