package dev.weft.internal.net;

import org.jspecify.annotations.Nullable;

/** What the connecting side says in the handshake: who it is, and what the connection is for. */
public sealed interface ConnectRequest {
  /**
   * The world rank that the connecting process has, or asks for. One that has no place in the job
   * has -1.
   */
  int rank();

  byte[] encode();

  static ConnectRequest decode(MessageDecoder in) {
    return switch (in.getByte()) {
      case 0 -> ToJoin.decode(in);
      case ToWait.TAG -> new ToWait(in.getLong(), in.getFlag(), in.getFlag() ? in.getText() : null);
      case ToAnnounce.TAG -> new ToAnnounce(in.getText(), in.getBytes());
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
   * A newcomer asks to wait at a member until the job grows.
   *
   * @param job the id with which the job that it seeks began, or 0 for any job
   * @param isExtra whether no launcher gave it a rank
   * @param attempt the name of the try that it belongs to, or null for any
   */
  record ToWait(long job, boolean isExtra, @Nullable String attempt) implements ConnectRequest {
    private static final int TAG = 3;

    @Override
    public int rank() {
      return -1;
    }

    @Override
    public byte[] encode() {
      MessageEncoder out =
          new MessageEncoder().putByte(TAG).putLong(job).putFlag(isExtra).putFlag(attempt != null);
      return (attempt == null ? out : out.putText(attempt)).toBytes();
    }
  }

  /**
   * A member tells a restarted rank 0, which waits as a coordinator, that the job still runs.
   *
   * @param attempt the name of the job's try
   * @param address where the member listens, encoded
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record ToAnnounce(String attempt, byte[] address) implements ConnectRequest {
    private static final int TAG = 4;

    @Override
    public int rank() {
      return -1;
    }

    @Override
    public byte[] encode() {
      return new MessageEncoder().putByte(TAG).putText(attempt).putBytes(address).toBytes();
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
