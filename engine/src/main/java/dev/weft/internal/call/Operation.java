package dev.weft.internal.call;

/** The kinds of call that a group makes. A new one takes the next unused code. */
public enum Operation {
  BARRIER(1, "barrier"),
  ALL_REDUCE(2, "allReduce"),
  ALL_REDUCE_BUCKET(3, "allReduce of a bucket"),
  REDUCE_SCATTER(4, "reduceScatter"),
  REDUCE_SCATTER_UNEVEN(5, "uneven reduceScatter"),
  ALL_GATHER(6, "allGather"),
  ALL_GATHER_UNEVEN(7, "uneven allGather"),
  BROADCAST(8, "broadcast"),
  REDUCE(9, "reduce"),
  GATHER(10, "gather"),
  SCATTER(11, "scatter"),
  ALL_TO_ALL(12, "allToAll"),
  ALL_TO_ALL_UNEVEN(13, "uneven allToAll"),
  SPLIT(14, "split"),
  SEND(15, "send"),
  RECV(16, "recv"),
  SEND_RECV(17, "sendRecv"),
  REDUCE_SCATTER_BUCKET(18, "reduceScatter of a bucket"),
  ALL_GATHER_BUCKET(19, "allGather of a bucket"),
  BROADCAST_BUCKET(20, "broadcast of a bucket");

  private final int code;
  private final String label;

  Operation(int code, String label) {
    this.code = code;
    this.label = label;
  }

  /** Stands for the operation in a {@link CallSignature}. It is positive, and never changes. */
  int code() {
    return code;
  }

  /** The name that users know from the API. */
  public String label() {
    return label;
  }

  public boolean isPointToPoint() {
    return this == SEND || this == RECV || this == SEND_RECV;
  }

  public boolean hasRoot() {
    return broadcasts() || this == REDUCE || this == GATHER || this == SCATTER;
  }

  public boolean broadcasts() {
    return this == BROADCAST || this == BROADCAST_BUCKET;
  }

  /** Whether the call takes lists of buffers. */
  public boolean isBucket() {
    return this == ALL_REDUCE_BUCKET
        || this == REDUCE_SCATTER_BUCKET
        || this == ALL_GATHER_BUCKET
        || this == BROADCAST_BUCKET;
  }

  /** Whether ranks must agree on a list of lengths, and not on just one. */
  boolean listsLengths() {
    return isBucket() || this == REDUCE_SCATTER_UNEVEN || this == ALL_GATHER_UNEVEN;
  }

  public boolean reduces() {
    return this == ALL_REDUCE
        || this == ALL_REDUCE_BUCKET
        || this == REDUCE_SCATTER
        || this == REDUCE_SCATTER_UNEVEN
        || this == REDUCE_SCATTER_BUCKET
        || this == REDUCE;
  }
}
