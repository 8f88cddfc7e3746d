package dev.weft.internal.net;

/**
 * Who dials, and what for.
 *
 * @param purpose what the connection is for
 * @param from the dialling rank
 * @param to the rank that it wants
 * @param worldSize the size of its job
 * @param jobId its job; zero while joining
 * @param topic for a stream, which one; while joining, the service is the attempt's name
 */
public record ConnectRequest(
    Purpose purpose, int from, int to, int worldSize, long jobId, Topic topic) {
  /** The uses of a connection. The order is part of the protocol. */
  public enum Purpose {
    JOIN,
    CONTROL,
    STREAM
  }

  byte[] encode() {
    return new MessageEncoder()
        .putByte(purpose.ordinal())
        .putInt(from)
        .putInt(to)
        .putInt(worldSize)
        .putLong(jobId)
        .putText(topic.service())
        .putLong(topic.id())
        .toBytes();
  }

  static ConnectRequest decode(MessageDecoder in) {
    Purpose purpose = in.getChoice(Purpose.values());
    int from = in.getInt();
    int to = in.getInt();
    int worldSize = in.getInt();
    if (from < 0 || from >= worldSize || to < 0 || to >= worldSize || from == to) {
      throw new MessageDecoder.MalformedException("its hello names impossible ranks");
    }
    long jobId = in.getLong();
    return new ConnectRequest(
        purpose, from, to, worldSize, jobId, new Topic(in.getText(), in.getLong()));
  }
}
