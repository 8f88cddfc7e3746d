package dev.weft.internal.group;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallChecks;
import dev.weft.internal.call.CallOptions;
import dev.weft.internal.call.Operation;
import dev.weft.internal.failure.GroupHealth;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/**
 * A group's calls on numbers and arrays, in terms of its blocking calls on segments. They allocate
 * first, so each fails the group on a full heap as those of {@link CallAssembler}.
 */
final class ArrayCalls {
  private static final long LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  /** What all views of a group share. */
  static final class Shared {
    /** Used only during a turn of the queue of collectives. */
    private final MemorySegment number = Arena.ofAuto().allocate(JAVA_LONG);

    private final MemorySegment result = Arena.ofAuto().allocate(JAVA_LONG);
    private final BytesLocks bytesLocks;

    Shared(GroupContext context) {
      bytesLocks = new BytesLocks(context.abortOnInterrupt);
    }
  }

  private final MemorySegment number;
  private final MemorySegment result;
  private final GroupHealth health;
  private final CallQueue collectives;
  private final CallAssembler<?> calls;
  private final CallOptions options;
  private final BytesLocks bytesLocks;
  private final int rank;
  private final int size;

  ArrayCalls(GroupCore core, CallAssembler<BlockingForm.Result> calls, CallOptions options) {
    this.number = core.arrays.number;
    this.result = core.arrays.result;
    this.health = core.context.health;
    this.collectives = core.collectives;
    this.calls = calls;
    this.options = options;
    this.bytesLocks = core.arrays.bytesLocks;
    this.rank = core.context.topology.rank();
    this.size = core.context.topology.size();
  }

  long allReduce(long value, ReduceOp op) {
    try {
      return allReduceBits(value, DType.I64, op);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  double allReduce(double value, ReduceOp op) {
    try {
      return Double.longBitsToDouble(
          allReduceBits(Double.doubleToRawLongBits(value), DType.F64, op));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  void allReduce(int[] data, ReduceOp op) {
    try {
      calls.allReduce(MemorySegment.ofArray(present(data)), DType.I32, op);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  void allReduce(long[] data, ReduceOp op) {
    try {
      calls.allReduce(MemorySegment.ofArray(present(data)), DType.I64, op);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  void allReduce(float[] data, ReduceOp op) {
    try {
      calls.allReduce(MemorySegment.ofArray(present(data)), DType.F32, op);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  void allReduce(double[] data, ReduceOp op) {
    try {
      calls.allReduce(MemorySegment.ofArray(present(data)), DType.F64, op);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  byte[] broadcastBytes(byte @Nullable [] data, int root) {
    Lock held = null;
    try {
      held = bytesLocks.forCollective();
      byte[] bytes = root == rank ? present(data).clone() : new byte[0];
      long[] length = {bytes.length};
      calls.broadcast(MemorySegment.ofArray(length), root);
      if (root != rank) {
        bytes = arrayOfSentLength(length[0], root);
      }
      calls.broadcast(MemorySegment.ofArray(bytes), root);
      return bytes;
    } catch (Error e) {
      throw health.giveUp(e);
    } finally {
      release(held);
    }
  }

  List<byte[]> allGatherBytes(byte[] data) {
    Lock held = null;
    try {
      held = bytesLocks.forCollective();
      long[] lengths = new long[size];
      calls.allGather(
          MemorySegment.ofArray(new long[] {present(data).length}), MemorySegment.ofArray(lengths));
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment all = arena.allocate(Arrays.stream(lengths).sum());
        calls.allGather(MemorySegment.ofArray(data), all, lengths);
        List<byte[]> parts = new ArrayList<>();
        long offset = 0;
        for (long length : lengths) {
          byte[] part = arrayOfSentLength(length, parts.size());
          MemorySegment.copy(all, offset, MemorySegment.ofArray(part), 0, length);
          parts.add(part);
          offset += length;
        }
        return List.copyOf(parts);
      }
    } catch (Error e) {
      throw health.giveUp(e);
    } finally {
      release(held);
    }
  }

  void sendBytes(byte[] data, int peer) {
    Lock held = null;
    try {
      held = bytesLocks.forSend(peer);
      calls.send(MemorySegment.ofArray(new long[] {present(data).length}), peer);
      calls.send(MemorySegment.ofArray(data), peer);
    } catch (Error e) {
      throw health.giveUp(e);
    } finally {
      release(held);
    }
  }

  byte[] recvBytes(int peer) {
    Lock held = null;
    try {
      held = bytesLocks.forReceive(peer);
      long[] length = new long[1];
      calls.recv(MemorySegment.ofArray(length), peer);
      byte[] bytes = arrayOfSentLength(length[0], peer);
      calls.recv(MemorySegment.ofArray(bytes), peer);
      return bytes;
    } catch (Error e) {
      throw health.giveUp(e);
    } finally {
      release(held);
    }
  }

  private static void release(@Nullable Lock held) {
    if (held != null) {
      held.unlock();
    }
  }

  private long allReduceBits(long bits, DType type, ReduceOp op) {
    CallChecks.reduction(type, op);
    CallArguments call = collectives.enter().with(options);
    try {
      number.set(JAVA_LONG, 0, bits);
      collectives.perform(call.of(Operation.ALL_REDUCE, number, result).reducing(type, op));
      return result.get(JAVA_LONG, 0);
    } finally {
      collectives.leave();
    }
  }

  /** An impossible length means that the peer sent eight bytes of data through another call. */
  private byte[] arrayOfSentLength(long length, int peer) {
    if (length < 0 || length > LONGEST_ARRAY) {
      health.abort(
          "got %d as a length from its peer %d, which must make the matching ...Bytes call"
              .formatted(length, peer));
      throw health.refusal(false);
    }
    return new byte[(int) length];
  }

  private static <T> T present(@Nullable T array) {
    if (array == null) {
      throw new IllegalArgumentException("data is null; pass an array, which may be empty");
    }
    return array;
  }
}
