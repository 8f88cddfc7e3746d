package dev.weft.internal.call;

import static dev.weft.internal.call.BufferChecks.apart;
import static dev.weft.internal.call.BufferChecks.apartOrAt;
import static dev.weft.internal.call.BufferChecks.elements;
import static dev.weft.internal.call.BufferChecks.readable;
import static dev.weft.internal.call.BufferChecks.sized;
import static dev.weft.internal.call.BufferChecks.writable;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Refuses bad arguments before a call takes its place in the group's order. */
public final class CallChecks {
  private final int rank;
  private final int size;
  private final boolean ring;
  private final BucketCheck buckets;

  /** On a ring, a rank can exchange messages only with its two neighbours. */
  public CallChecks(int rank, int size, boolean ring) {
    this.rank = rank;
    this.size = size;
    this.ring = ring;
    buckets = new BucketCheck(rank, size);
  }

  public void allReduce(MemorySegment data, DType type, ReduceOp op) {
    reduction(type, op);
    writable(data, "data");
    elements(data, "data", type);
  }

  public void allReduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    reduceInput(in, type, op);
    writable(out, "out");
    elements(out, "out", type);
    sized(out, "out", in.byteSize(), "the length of in");
    apartOrAt(out, in, 0);
  }

  public void allReduce(List<MemorySegment> bucket, DType type, ReduceOp op) {
    reduction(type, op);
    buckets.inPlace(bucket, true, type);
  }

  public void reduceScatter(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    reduceInput(in, type, op);
    writable(out, "out");
    elements(out, "out", type);
    BufferChecks.blockOf(out, in, "in", rank, size);
  }

  public void reduceScatter(
      MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op) {
    reduceInput(in, type, op);
    writable(out, "out");
    elements(out, "out", type);
    long offset = ownOffset(counts, "counts", type.byteSize(), in, "in");
    sized(out, "out", counts[rank] * type.byteSize(), "this rank's entry in counts");
    apartOrAt(out, in, offset);
  }

  public void reduceScatter(
      List<MemorySegment> in, List<MemorySegment> out, DType type, ReduceOp op) {
    reduction(type, op);
    buckets.reduceScatter(in, out, type);
  }

  public void allGather(MemorySegment in, MemorySegment out) {
    readable(in, "in");
    writable(out, "out");
    BufferChecks.blockOf(in, out, "out", rank, size);
  }

  public void allGather(MemorySegment in, MemorySegment out, long[] byteCounts) {
    readable(in, "in");
    writable(out, "out");
    long offset = ownOffset(byteCounts, "byteCounts", 1, out, "out");
    sized(in, "in", byteCounts[rank], "this rank's entry in byteCounts");
    apartOrAt(in, out, offset);
  }

  public void allGather(List<MemorySegment> in, List<MemorySegment> out) {
    buckets.allGather(in, out);
  }

  public void broadcast(MemorySegment data, int root) {
    member(root, "root");
    if (root == rank) {
      readable(data, "data");
    } else {
      writable(data, "data");
    }
  }

  public void broadcast(List<MemorySegment> bucket, int root) {
    member(root, "root");
    buckets.inPlace(bucket, root != rank, null);
  }

  public void reduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root) {
    member(root, "root");
    if (root == rank) {
      allReduce(in, out, type, op);
    } else {
      reduceInput(in, type, op);
    }
  }

  public void gather(MemorySegment in, MemorySegment out, int root) {
    member(root, "root");
    if (root == rank) {
      allGather(in, out);
    } else {
      readable(in, "in");
    }
  }

  public void scatter(MemorySegment in, MemorySegment out, int root) {
    member(root, "root");
    writable(out, "out");
    if (root == rank) {
      readable(in, "in");
      BufferChecks.blockOf(out, in, "in", rank, size);
    }
  }

  public void allToAll(MemorySegment in, MemorySegment out) {
    readable(in, "in");
    writable(out, "out");
    if (in.byteSize() % size != 0) {
      throw new IllegalArgumentException(
          "in has %d bytes, which is not %d equal blocks; pad it, or pass the lengths"
              .formatted(in.byteSize(), size));
    }
    sized(out, "out", in.byteSize(), "the length of in");
    apart(in, out);
  }

  public void allToAll(MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes) {
    readable(in, "in");
    writable(out, "out");
    ownOffset(sendBytes, "sendBytes", 1, in, "in");
    ownOffset(recvBytes, "recvBytes", 1, out, "out");
    if (sendBytes[rank] != recvBytes[rank]) {
      throw new IllegalArgumentException(
          "rank %d sends itself %d bytes but expects %d; make the two entries equal"
              .formatted(rank, sendBytes[rank], recvBytes[rank]));
    }
    apart(in, out);
  }

  public void send(MemorySegment data, int peer) {
    readable(data, "data");
    peer(peer, "peer");
  }

  public void recv(MemorySegment data, int peer) {
    writable(data, "data");
    peer(peer, "peer");
  }

  public void sendRecv(MemorySegment in, int destination, MemorySegment out, int source) {
    readable(in, "in");
    writable(out, "out");
    apart(in, out);
    if (destination == rank && source == rank) {
      sized(out, "out", in.byteSize(), "the length of in, which this rank sends to itself");
    } else {
      peer(destination, "destination");
      peer(source, "source");
    }
  }

  /** The further check of an asynchronous call, which runs on another thread than its caller's. */
  public static void unconfined(CallArguments call) {
    BufferChecks.unconfined(call.in());
    BufferChecks.unconfined(call.out());
    for (int i = 0; i < call.bucketBuffers(); i++) {
      BufferChecks.unconfined(call.bucketBuffer(i));
    }
  }

  public void member(int other, String name) {
    if (other < 0 || other >= size) {
      throw new IllegalArgumentException(
          "%s is %d, but the group's ranks are 0 to %d".formatted(name, other, size - 1));
    }
  }

  private void peer(int other, String name) {
    member(other, name);
    if (other == rank) {
      throw new IllegalArgumentException(
          "%s is this rank, %d; only sendRecv can talk to itself, as both peers"
              .formatted(name, rank));
    }
    int left = (rank + size - 1) % size;
    int right = (rank + 1) % size;
    if (ring && other != left && other != right) {
      throw new IllegalArgumentException(
          ("%s is rank %d, but on this ring rank %d reaches only its neighbours %d and %d; pass the"
                  + " message along, or use a collective")
              .formatted(name, other, rank, left, right));
    }
  }

  public static void reduction(@Nullable DType type, @Nullable ReduceOp op) {
    if (type == null || op == null) {
      throw new IllegalArgumentException(
          "a reduction needs a DType and a ReduceOp, but one is null");
    }
    if (!type.supports(op)) {
      String remedy =
          type == DType.COMPLEX64
              ? "it has SUM and AVG only"
              : op == ReduceOp.AVG ? "use SUM, and divide" : "use an integer type, or BOOL";
      throw new IllegalArgumentException(op + " is not defined for " + type + "; " + remedy);
    }
  }

  private static void reduceInput(MemorySegment in, DType type, ReduceOp op) {
    reduction(type, op);
    readable(in, "in");
    elements(in, "in", type);
  }

  /** Checks that the counts fill the buffer, and returns where this rank's block starts. */
  private long ownOffset(
      long @Nullable [] counts, String name, int unit, MemorySegment whole, String wholeName) {
    if (counts == null || counts.length != size) {
      throw new IllegalArgumentException(
          "%s needs one entry for each of %d ranks, but %s"
              .formatted(name, size, counts == null ? "is null" : "has " + counts.length));
    }
    long total = 0;
    long own = 0;
    for (int other = 0; other < size; other++) {
      if (counts[other] < 0 || counts[other] > (whole.byteSize() - total) / unit) {
        throw new IllegalArgumentException(
            "%s[%d] is %d, but must be from 0 to the %d that remain in %s"
                .formatted(
                    name, other, counts[other], (whole.byteSize() - total) / unit, wholeName));
      }
      own = other == rank ? total : own;
      total += counts[other] * unit;
    }
    sized(whole, wholeName, total, "the sum of all ranks' blocks");
    return own;
  }
}
