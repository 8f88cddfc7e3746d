package dev.weft.internal.net;

import org.jspecify.annotations.Nullable;

/** What the connecting side says in the handshake: who it is, and what the connection is for. */
public sealed interface ConnectRequest {
  /** The world rank that the connecting process has, or asks for. An observer has -1. */
  int rank();

  byte[] encode();

  static ConnectRequest decode(MessageDecoder in) {
    return switch (in.getByte()) {
      case 0 -> ToJoin.decode(in);
      case ToObserve.TAG -> new ToObserve(in.getLong(), in.getLong());
      default -> ToMember.decode(in);
    };
  }

  /**
   * A process outside the job wants to look at it.
   *
   * @param keyedJob the job whose {@linkplain JobToken#observerKey observer's key} it proves, or 0
   *     if it proves the token
   * @param member the id of the member that it wants to reach, or 0 for any
   */
  record ToObserve(long keyedJob, long member) implements ConnectRequest {
    private static final int TAG = 2;

    @Override
    public int rank() {
      return -1;
    }

    @Override
    public byte[] encode() {
      return new MessageEncoder().putByte(TAG).putLong(keyedJob).putLong(member).toBytes();
    }
  }

  /**
   * A process asks the coordinator for a place in the job that is forming.
   *
   * @param rank the rank that its launcher gave it
   * @param worldSize the number of ranks that it expects
   * @param attempt the name of this try at the job
   * @param process tells its JVM from all others
   */
  record ToJoin(int rank, int worldSize, String attempt, long process) implements ConnectRequest {
    @Override
    public byte[] encode() {
      MessageEncoder out = new MessageEncoder().putFlag(false);
      return out.putInt(worldSize).putInt(rank).putText(attempt).putLong(process).toBytes();
    }

    private static ToJoin decode(MessageDecoder in) {
      int worldSize = in.getInt();
      return new ToJoin(in.getBelow(worldSize), worldSize, in.getText(), in.getLong());
    }
  }

  /**
   * One member of a job connects to another.
   *
   * @param jobId the job
   * @param epoch the epoch of the membership that the connecting member knows
   * @param rank its world rank
   * @param from its id
   * @param to the id of the member that it wants to reach
   * @param topic which data connection this is, or null for a control connection
   */
  record ToMember(long jobId, long epoch, int rank, long from, long to, @Nullable Topic topic)
      implements ConnectRequest {
    @Override
    public byte[] encode() {
      MessageEncoder out = new MessageEncoder().putFlag(true);
      out.putLong(jobId).putLong(epoch).putInt(rank).putLong(from).putLong(to);
      out.putFlag(topic != null);
      if (topic != null) {
        out.putText(topic.service()).putLong(topic.id());
      }
      return out.toBytes();
    }

    private static ToMember decode(MessageDecoder in) {
      return new ToMember(
          in.getLong(),
          in.getLong(),
          in.getBelow(Integer.MAX_VALUE),
          in.getLong(),
          in.getLong(),
          in.getFlag() ? new Topic(in.getText(), in.getLong()) : null);
    }
  }
}
