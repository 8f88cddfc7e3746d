package dev.weft.internal.call;

/** The kinds of call that a group makes. */
public enum Operation {
  BARRIER("barrier"),
  ALL_REDUCE("allReduce"),
  ALL_REDUCE_BUCKET("allReduce of a bucket"),
  REDUCE_SCATTER("reduceScatter"),
  REDUCE_SCATTER_UNEVEN("uneven reduceScatter"),
  ALL_GATHER("allGather"),
  ALL_GATHER_UNEVEN("uneven allGather"),
  BROADCAST("broadcast"),
  REDUCE("reduce"),
  GATHER("gather"),
  SCATTER("scatter"),
  ALL_TO_ALL("allToAll"),
  ALL_TO_ALL_UNEVEN("uneven allToAll"),
  SPLIT("split"),
  SEND("send"),
  RECV("recv"),
  SEND_RECV("sendRecv");

  private final String label;

  Operation(String label) {
    this.label = label;
  }

  /** The name that users know from the API. */
  public String label() {
    return label;
  }

  public boolean isPointToPoint() {
    return this == SEND || this == RECV || this == SEND_RECV;
  }

  public boolean hasRoot() {
    return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
  }

  public boolean reduces() {
    return this == ALL_REDUCE
        || this == ALL_REDUCE_BUCKET
        || this == REDUCE_SCATTER
        || this == REDUCE_SCATTER_UNEVEN
        || this == REDUCE;
  }
}
