package dev.weft;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One rank's handle on an ordered set of ranks that communicate. Only Weft implements this
 * interface, and later releases may add methods.
 *
 * <p><b>Buffers</b> are segments of any origin, at any offset, and ranks may mix origins. Memory
 * from {@link #newArena()} is the fastest. Inputs may be read-only. An input and an output may
 * overlap only where a method says so. Once a call has returned or thrown, no peer or network card
 * changes the caller's memory. In a reduction, a heap segment's array must be a {@code byte[]} or
 * suit the {@link DType}.
 *
 * <p><b>Order.</b> Every rank makes the same collective calls in the same order, and they run in
 * that order, whether blocking or asynchronous. Different groups may be used from different threads
 * at once. An asynchronous call progresses without its caller, refuses segments that are confined
 * to a thread, and owns its buffers until its {@link Work} is done.
 *
 * <p><b>Errors.</b> A bad argument is an {@link IllegalArgumentException}, thrown before anything
 * is sent, and the group stays usable. A failure is a {@link WeftException} that names the ranks at
 * fault; it leaves the outputs undefined, so an in-place input is gone, and the group then refuses
 * everything but {@link #shrink()} and {@link #close()}. A call on a closed group is an {@link
 * IllegalStateException}.
 */
public interface Group extends AutoCloseable {
  /** The color with which a rank stays out of every group that {@link #split} makes. */
  int NO_COLOR = -1;

  /** {@return this rank's position in the group, from 0} */
  int rank();

  /** {@return the number of ranks in the group} */
  int size();

  /** {@return this rank's position among the group's ranks on its host, from 0} */
  int localRank();

  /** {@return the number of the group's ranks on this rank's host} */
  int localSize();

  /** {@return each member's rank in the group that {@link Weft#init} returned, in rank order} */
  List<Integer> worldRanks();

  /** {@return each member's host, in rank order, with hosts numbered from 0 as they first occur} */
  List<Integer> hosts();

  /**
   * Names the transport that carries collectives between this rank and another.
   *
   * @param peer a rank of this group
   * @return {@code shm}, {@code tcp} or {@code verbs}, or {@code self} for this rank
   */
  String transportTo(int peer);

  /**
   * Opens an arena whose memory moves without staging copies in every group of the job. The call is
   * local. The memory is zeroed, usable from any thread, and valid until the arena is closed,
   * whatever happens to the group.
   *
   * @return the arena, which the caller closes
   */
  Arena newArena();

  /**
   * Opens an arena like {@link #newArena()}, for memory that native code may still point into when
   * the arena closes, as a tensor library does. Closing frees the memory but keeps its addresses
   * reserved for the life of the process. They then read as zeros, and can be written.
   *
   * @return the arena, which the caller closes
   */
  Arena newReservedArena();

  /**
   * Returns a view of this group whose calls have another timeout, which may be shorter or longer.
   * It bounds this rank's waits alone, so every rank that may have to wait needs it. A rank that
   * dies or falls silent still fails the call promptly.
   *
   * <p>A <em>view</em> is the same group with another setting. Making one is local, and it may be
   * kept, shared among threads, or given further settings. Its calls take their places in the
   * group's one order, and closing or aborting it closes or aborts the group. The groups that its
   * {@link #split} and {@link #shrink()} return have its timeout too.
   *
   * @param timeout how long a call may wait without progress; {@code
   *     ChronoUnit.FOREVER.getDuration()} sets no limit
   * @return the view, which keeps this one's label
   * @throws IllegalArgumentException if the timeout is null, zero or negative
   */
  Group withTimeout(Duration timeout);

  /**
   * Returns a {@linkplain #withTimeout view} of this group whose calls carry a label. All ranks of
   * a collective, and both ends of a message, must give the same label or all give none. Otherwise
   * the call fails with a {@link CallMismatchException} that shows the labels. That catches ranks
   * which make calls of the same shape for different purposes. Errors and the flight recorder show
   * the label too. Groups made from the view have none.
   *
   * @param label any text, which replaces this view's label; the empty text means no label
   * @return the view, which keeps this one's timeout
   * @throws IllegalArgumentException if the label is null
   */
  Group labelled(String label);

  /** Returns once every rank has called it. */
  void barrier();

  /**
   * Replaces {@code data} on every rank with the reduction of all ranks' {@code data}.
   *
   * @param data this rank's elements, and the result
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   */
  void allReduce(MemorySegment data, DType type, ReduceOp op);

  /**
   * Gives every rank the reduction of all ranks' inputs.
   *
   * @param in this rank's elements
   * @param out the result, as long as {@code in}; it may be the same memory
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   */
  void allReduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op);

  /**
   * Reduces several buffers in place as one call. Small ones travel together.
   *
   * @param bucket buffers that do not overlap, with the same lengths on every rank
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   */
  void allReduce(List<MemorySegment> bucket, DType type, ReduceOp op);

  /**
   * Reduces all ranks' inputs and gives rank r block r of the result.
   *
   * @param in one block per rank, each as long as {@code out}
   * @param out this rank's result; it may be this rank's own block of {@code in}
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   */
  void reduceScatter(MemorySegment in, MemorySegment out, DType type, ReduceOp op);

  /**
   * Reduce-scatter with blocks of different lengths.
   *
   * @param in the blocks, back to back
   * @param out this rank's result; it may be this rank's own block of {@code in}
   * @param counts the <em>elements</em> in each rank's block, the same array on every rank
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   */
  void reduceScatter(MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op);

  /**
   * Does a {@linkplain #reduceScatter(MemorySegment, MemorySegment, DType, ReduceOp)
   * reduce-scatter} of each entry of {@code in} into the same entry of {@code out}, as one call.
   * Small ones travel together.
   *
   * @param in buffers of one block per rank, with the same lengths on every rank
   * @param out this rank's result for each; it may be this rank's own block of that buffer, and
   *     nothing else may overlap
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   */
  void reduceScatter(List<MemorySegment> in, List<MemorySegment> out, DType type, ReduceOp op);

  /**
   * Gives every rank all ranks' inputs, in rank order.
   *
   * @param in this rank's block; it may be this rank's own block of {@code out}
   * @param out one block per rank, each as long as {@code in}
   */
  void allGather(MemorySegment in, MemorySegment out);

  /**
   * All-gather with blocks of different lengths.
   *
   * @param in this rank's block; it may be this rank's own block of {@code out}
   * @param out the blocks, back to back
   * @param byteCounts the bytes in each rank's block, the same array on every rank
   */
  void allGather(MemorySegment in, MemorySegment out, long[] byteCounts);

  /**
   * Does an {@linkplain #allGather(MemorySegment, MemorySegment) all-gather} of each entry of
   * {@code in} into the same entry of {@code out}, as one call. Small ones travel together.
   *
   * @param in this rank's blocks, with the same lengths on every rank; each may be this rank's own
   *     block of its output, and nothing else may overlap
   * @param out for each, a buffer of one block per rank
   */
  void allGather(List<MemorySegment> in, List<MemorySegment> out);

  /**
   * Copies the root's {@code data} to every other rank.
   *
   * @param data the source on the root, where it may be read-only, and the destination elsewhere
   * @param root the rank that has the data
   */
  void broadcast(MemorySegment data, int root);

  /**
   * Copies several of the root's buffers to every other rank as one call. Small ones travel
   * together.
   *
   * @param bucket buffers that do not overlap, with the same lengths on every rank; on the root
   *     they may be read-only
   * @param root the rank that has the data
   */
  void broadcast(List<MemorySegment> bucket, int root);

  /**
   * Gives the root the reduction of all ranks' inputs.
   *
   * @param in this rank's elements
   * @param out on the root the result, which may be {@code in}; ignored elsewhere, where {@link
   *     MemorySegment#NULL} will do
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   * @param root the rank that gets the result
   */
  void reduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root);

  /**
   * Gives the root all ranks' inputs, in rank order.
   *
   * @param in this rank's block; on the root it may be the root's own block of {@code out}
   * @param out on the root one block per rank; ignored elsewhere, where {@link MemorySegment#NULL}
   *     will do
   * @param root the rank that gets the blocks
   */
  void gather(MemorySegment in, MemorySegment out, int root);

  /**
   * Gives rank r block r of the root's input.
   *
   * @param in on the root one block per rank; ignored elsewhere, where {@link MemorySegment#NULL}
   *     will do
   * @param out this rank's block; on the root it may be the root's own block of {@code in}
   * @param root the rank that has the blocks
   */
  void scatter(MemorySegment in, MemorySegment out, int root);

  /**
   * Sends block r of {@code in} to rank r, and puts what rank r sent in block r of {@code out}.
   *
   * @param in one block per rank, all of one length
   * @param out as long as {@code in}, and apart from it
   */
  void allToAll(MemorySegment in, MemorySegment out);

  /**
   * All-to-all with blocks of different lengths.
   *
   * @param in the blocks to send, back to back
   * @param sendBytes the bytes that go to each rank
   * @param out the blocks received, back to back, apart from {@code in}
   * @param recvBytes the bytes that come from each rank
   */
  void allToAll(MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes);

  /**
   * Sends a message, and may block until the peer receives it. Messages between two ranks arrive in
   * order, and are independent of the group's collectives.
   *
   * @param data the message
   * @param peer another rank; on an RDMA ring, a neighbour
   */
  void send(MemorySegment data, int peer);

  /**
   * Receives the next message from a peer.
   *
   * @param data the destination, exactly as long as the message
   * @param peer another rank; on an RDMA ring, a neighbour
   */
  void recv(MemorySegment data, int peer);

  /**
   * Sends and receives at once, so that ranks which exchange messages cannot deadlock. A rank may
   * name itself as both peers.
   *
   * @param in the message to send
   * @param destination the rank to send to
   * @param out where to receive, apart from {@code in} and exactly as long as the message
   * @param source the rank to receive from
   */
  void sendRecv(MemorySegment in, int destination, MemorySegment out, int source);

  /**
   * Starts {@link #barrier()}.
   *
   * @return the call in progress
   */
  Work barrierAsync();

  /**
   * Starts {@link #allReduce(MemorySegment, DType, ReduceOp)}.
   *
   * @param data this rank's elements, and the result
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   * @return the call in progress
   */
  Work allReduceAsync(MemorySegment data, DType type, ReduceOp op);

  /**
   * Starts {@link #allReduce(MemorySegment, MemorySegment, DType, ReduceOp)}.
   *
   * @param in this rank's elements
   * @param out the result, as long as {@code in}; it may be the same memory
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   * @return the call in progress
   */
  Work allReduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op);

  /**
   * Starts {@link #allReduce(List, DType, ReduceOp)}.
   *
   * @param bucket buffers that do not overlap, with the same lengths on every rank
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   * @return the call in progress
   */
  Work allReduceAsync(List<MemorySegment> bucket, DType type, ReduceOp op);

  /**
   * Starts {@link #reduceScatter(MemorySegment, MemorySegment, DType, ReduceOp)}.
   *
   * @param in one block per rank, each as long as {@code out}
   * @param out this rank's result; it may be this rank's own block of {@code in}
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   * @return the call in progress
   */
  Work reduceScatterAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op);

  /**
   * Starts {@link #reduceScatter(MemorySegment, MemorySegment, long[], DType, ReduceOp)}.
   *
   * @param in the blocks, back to back
   * @param out this rank's result; it may be this rank's own block of {@code in}
   * @param counts the <em>elements</em> in each rank's block, the same array on every rank
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   * @return the call in progress
   */
  Work reduceScatterAsync(
      MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op);

  /**
   * Starts {@link #reduceScatter(List, List, DType, ReduceOp)}.
   *
   * @param in buffers of one block per rank, with the same lengths on every rank
   * @param out this rank's result for each; it may be this rank's own block of that buffer, and
   *     nothing else may overlap
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   * @return the call in progress
   */
  Work reduceScatterAsync(List<MemorySegment> in, List<MemorySegment> out, DType type, ReduceOp op);

  /**
   * Starts {@link #allGather(MemorySegment, MemorySegment)}.
   *
   * @param in this rank's block; it may be this rank's own block of {@code out}
   * @param out one block per rank, each as long as {@code in}
   * @return the call in progress
   */
  Work allGatherAsync(MemorySegment in, MemorySegment out);

  /**
   * Starts {@link #allGather(MemorySegment, MemorySegment, long[])}.
   *
   * @param in this rank's block; it may be this rank's own block of {@code out}
   * @param out the blocks, back to back
   * @param byteCounts the bytes in each rank's block, the same array on every rank
   * @return the call in progress
   */
  Work allGatherAsync(MemorySegment in, MemorySegment out, long[] byteCounts);

  /**
   * Starts {@link #allGather(List, List)}.
   *
   * @param in this rank's blocks, with the same lengths on every rank; each may be this rank's own
   *     block of its output, and nothing else may overlap
   * @param out for each, a buffer of one block per rank
   * @return the call in progress
   */
  Work allGatherAsync(List<MemorySegment> in, List<MemorySegment> out);

  /**
   * Starts {@link #broadcast(MemorySegment, int)}.
   *
   * @param data the source on the root, where it may be read-only, and the destination elsewhere
   * @param root the rank that has the data
   * @return the call in progress
   */
  Work broadcastAsync(MemorySegment data, int root);

  /**
   * Starts {@link #broadcast(List, int)}.
   *
   * @param bucket buffers that do not overlap, with the same lengths on every rank; on the root
   *     they may be read-only
   * @param root the rank that has the data
   * @return the call in progress
   */
  Work broadcastAsync(List<MemorySegment> bucket, int root);

  /**
   * Starts {@link #reduce(MemorySegment, MemorySegment, DType, ReduceOp, int)}.
   *
   * @param in this rank's elements
   * @param out on the root the result, which may be {@code in}; ignored elsewhere, where {@link
   *     MemorySegment#NULL} will do
   * @param type the type of the elements
   * @param op the operator, which the type must {@linkplain DType#supports support}
   * @param root the rank that gets the result
   * @return the call in progress
   */
  Work reduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root);

  /**
   * Starts {@link #gather(MemorySegment, MemorySegment, int)}.
   *
   * @param in this rank's block; on the root it may be the root's own block of {@code out}
   * @param out on the root one block per rank; ignored elsewhere, where {@link MemorySegment#NULL}
   *     will do
   * @param root the rank that gets the blocks
   * @return the call in progress
   */
  Work gatherAsync(MemorySegment in, MemorySegment out, int root);

  /**
   * Starts {@link #scatter(MemorySegment, MemorySegment, int)}.
   *
   * @param in on the root one block per rank; ignored elsewhere, where {@link MemorySegment#NULL}
   *     will do
   * @param out this rank's block; on the root it may be the root's own block of {@code in}
   * @param root the rank that has the blocks
   * @return the call in progress
   */
  Work scatterAsync(MemorySegment in, MemorySegment out, int root);

  /**
   * Starts {@link #allToAll(MemorySegment, MemorySegment)}.
   *
   * @param in one block per rank, all of one length
   * @param out as long as {@code in}, and apart from it
   * @return the call in progress
   */
  Work allToAllAsync(MemorySegment in, MemorySegment out);

  /**
   * Starts {@link #allToAll(MemorySegment, long[], MemorySegment, long[])}.
   *
   * @param in the blocks to send, back to back
   * @param sendBytes the bytes that go to each rank
   * @param out the blocks received, back to back, apart from {@code in}
   * @param recvBytes the bytes that come from each rank
   * @return the call in progress
   */
  Work allToAllAsync(MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes);

  /**
   * Starts {@link #send(MemorySegment, int)}.
   *
   * @param data the message
   * @param peer another rank; on an RDMA ring, a neighbour
   * @return the call in progress
   */
  Work sendAsync(MemorySegment data, int peer);

  /**
   * Starts {@link #recv(MemorySegment, int)}.
   *
   * @param data the destination, exactly as long as the message
   * @param peer another rank; on an RDMA ring, a neighbour
   * @return the call in progress
   */
  Work recvAsync(MemorySegment data, int peer);

  /**
   * Starts {@link #sendRecv(MemorySegment, int, MemorySegment, int)}.
   *
   * @param in the message to send
   * @param destination the rank to send to
   * @param out where to receive, apart from {@code in} and exactly as long as the message
   * @param source the rank to receive from
   * @return the call in progress
   */
  Work sendRecvAsync(MemorySegment in, int destination, MemorySegment out, int source);

  /**
   * Reduces one number, as I64.
   *
   * @param value this rank's number
   * @param op the operator
   * @return the result, the same on every rank
   */
  long allReduce(long value, ReduceOp op);

  /**
   * Reduces one number, as F64.
   *
   * @param value this rank's number
   * @param op the operator
   * @return the result, the same on every rank
   */
  double allReduce(double value, ReduceOp op);

  /**
   * Reduces an array in place, as I32.
   *
   * @param data this rank's elements, and the result
   * @param op the operator
   */
  void allReduce(int[] data, ReduceOp op);

  /**
   * Reduces an array in place, as I64.
   *
   * @param data this rank's elements, and the result
   * @param op the operator
   */
  void allReduce(long[] data, ReduceOp op);

  /**
   * Reduces an array in place, as F32.
   *
   * @param data this rank's elements, and the result
   * @param op the operator
   */
  void allReduce(float[] data, ReduceOp op);

  /**
   * Reduces an array in place, as F64.
   *
   * @param data this rank's elements, and the result
   * @param op the operator
   */
  void allReduce(double[] data, ReduceOp op);

  /**
   * Broadcasts bytes whose length only the root knows.
   *
   * @param data the bytes on the root; ignored elsewhere
   * @param root the rank that has the bytes
   * @return a copy of the root's bytes
   */
  byte[] broadcastBytes(byte @Nullable [] data, int root);

  /**
   * Gathers bytes whose lengths differ and are not known in advance.
   *
   * @param data this rank's bytes
   * @return every rank's bytes, in rank order
   */
  List<byte[]> allGatherBytes(byte[] data);

  /**
   * Sends bytes to a peer that calls {@link #recvBytes}.
   *
   * @param data the bytes
   * @param peer another rank
   */
  void sendBytes(byte[] data, int peer);

  /**
   * Receives what a peer sent with {@link #sendBytes}.
   *
   * @param peer another rank
   * @return the bytes
   */
  byte[] recvBytes(int peer);

  /**
   * Divides the group: ranks that pass the same color form a new group, ordered by key and then by
   * their rank here. Every rank must call it.
   *
   * @param color zero or more, or {@link #NO_COLOR} to opt out
   * @param key this rank's sort key
   * @return the new group, which the caller closes, or null for {@link #NO_COLOR}
   */
  @Nullable Group split(int color, int key);

  /**
   * Forms a group of the survivors of a failure, in their old order and on fresh links. Every
   * survivor calls it. Unless the others are proven dead it needs a majority, or on a tie the half
   * with the lowest rank, so a partition never yields two groups. This group refuses work
   * afterwards, and may be closed while the new one is in use.
   *
   * @return the new group, which the caller closes
   * @throws WeftException if this rank was evicted or is in the minority
   */
  Group shrink();

  /**
   * Counts the newcomers that wait at this rank to enter the job. It only reads a field, so a loop
   * can add it up over the ranks in each step's all-reduce, and call {@link #grow} if the sum is
   * above 0.
   *
   * @return the number, which is always 0 in a job that was started with {@link Weft#init}
   */
  int newcomers();

  /**
   * Tells whether the job has ever admitted a newcomer. Right after {@link Weft#join}, that says
   * whether this rank has entered a running job, and not started one. The call is local.
   *
   * @return false in a job that was started with {@link Weft#init}
   */
  boolean hasGrown();

  /**
   * Forms a group of this one's members and the newcomers that wait at any of them. Every member
   * calls it, on the group that {@link Weft#join} returned or on its latest successor. As after
   * {@link #shrink()}, this group refuses work afterwards, and arenas stay valid.
   *
   * <p>A group with newcomers is a new world. Its ranks are ordered by the rank that the launcher
   * gave each process, so a member's rank may change, and rank 0 may be a newcomer. If a member or
   * a newcomer fails meanwhile, or nobody waits, the result is that of {@code shrink()}, which may
   * be smaller than this group. Newcomers that are left out go on waiting.
   *
   * @param maxSize no newcomer is admitted beyond this size; the least of the members' values
   *     counts
   * @return the new group, which the caller closes
   * @throws WeftException if this rank was evicted or is in the minority
   * @throws IllegalStateException if the job was started with {@link Weft#init}, or this group came
   *     from {@link #split}
   */
  Group grow(int maxSize);

  /**
   * Fails this group and the groups split from it, on every rank, and wakes all who wait in them
   * with a {@link GroupAbortedException}. Any thread may call it, any number of times.
   */
  void abort();

  /**
   * Writes this rank's flight recorder to a folder, replacing its earlier dump there. The call is
   * local, and works from any thread, also after a failure.
   *
   * @param folder where to write; it is created if need be
   * @param activeOnly whether to leave out the calls that have completed
   * @throws java.io.UncheckedIOException if the folder cannot be written
   */
  void dumpTrace(Path folder, boolean activeOnly);

  /**
   * Takes a snapshot of this rank's counters, which cover all of its groups and not only this one.
   * The call is local, and works from any thread, also during a call and after a failure or {@link
   * #close()}.
   *
   * @return the counts since this rank joined the job
   */
  Metrics metrics();

  /**
   * {@linkplain #close() Closes} this rank's groups that were split from this one, and those made
   * from them by {@link #split} or {@link #shrink()}. When it returns, none of their calls uses its
   * buffers any more. The call is local, and leaves this group as it is.
   */
  void closeSubgroups();

  /**
   * Leaves the group and frees its links, in bounded time. Calls still in progress are aborted.
   * Groups made from this one stay open; the rank leaves the job when its last group closes.
   * Closing twice does nothing.
   *
   * <p>A rank that leaves the job first waits until all that it sent has reached the receivers'
   * hosts, for as long as a call would. A large message may have to be received for that.
   *
   * @throws WeftException naming the receiver, if data of a call that returned may be lost and no
   *     call has reported a failure since; everything is freed all the same
   */
  @Override
  void close();
}
