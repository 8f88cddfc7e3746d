package dev.weft.djl;

import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Sampler;
import dev.weft.Group;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Queue;
import java.util.stream.LongStream;

/** One epoch of this rank's parts of the batches that rank 0's sampler draws. */
final class PartSampler implements Sampler {
  /** Bounds the memory of an epoch's order, and lets a sampler be endless. */
  private static final int INDICES_PER_BROADCAST = 1 << 20;

  /** PyTorch refuses to train a batch normalisation on fewer examples. */
  private static final int LEAST_EXAMPLES = 2;

  /** This rank's examples of a global batch, which may be none. */
  record Part(List<Long> examples, int globalSize) {}

  private final Group group;
  private final Sampler global;
  private final Queue<Part> loading = new ArrayDeque<>();
  private boolean ended;

  PartSampler(Group group, Sampler global) {
    this.group = group;
    this.global = global;
  }

  @Override
  public Iterator<List<Long>> sample(RandomAccessDataset dataset) {
    Agreement.require(
        group,
        List.of("batches of " + getBatchSize()),
        "Give every rank the batch size of all ranks together");
    return new Parts(group.rank() == 0 ? global.sample(dataset) : Collections.emptyIterator());
  }

  @Override
  public int getBatchSize() {
    return global.getBatchSize();
  }

  /** The part behind the next batch. DJL may load several ahead, but keeps their order. */
  Part takeOldest() {
    return loading.remove();
  }

  /** The batches that have been drawn and not taken. */
  int loading() {
    return loading.size();
  }

  /** Ends the epoch early on this rank, without communicating. */
  void end() {
    ended = true;
  }

  /** A rank's run of a batch. A short batch goes to fewer ranks, so that none gets one example. */
  static List<Long> partOf(List<Long> batch, int fullSize, int rank, int ranks) {
    int takers =
        fullSize / LEAST_EXAMPLES < ranks
            ? ranks
            : Math.clamp(batch.size() / LEAST_EXAMPLES, 1, ranks);
    if (rank >= takers) {
      return List.of();
    }
    int each = batch.size() / takers;
    int longer = batch.size() % takers;
    int start = rank * each + Math.min(rank, longer);
    return batch.subList(start, start + each + (rank < longer ? 1 : 0));
  }

  private final class Parts implements Iterator<List<Long>> {
    private final Iterator<List<Long>> drawn;

    /** Batches that have been broadcast, each as its size and then its indices. */
    private LongBuffer received = LongBuffer.allocate(0);

    private boolean more = true;

    Parts(Iterator<List<Long>> drawn) {
      this.drawn = drawn;
    }

    @Override
    public boolean hasNext() {
      if (ended) {
        return false;
      }
      if (more && !received.hasRemaining()) {
        received = ByteBuffer.wrap(group.broadcastBytes(draw(), 0)).asLongBuffer();
        more = received.remaining() >= INDICES_PER_BROADCAST;
      }
      return received.hasRemaining();
    }

    @Override
    public List<Long> next() {
      if (!hasNext()) {
        throw new NoSuchElementException("The epoch has no more batches");
      }
      long[] indices = new long[(int) received.get()];
      received.get(indices);
      List<Long> batch = Arrays.stream(indices).boxed().toList();
      List<Long> mine = partOf(batch, getBatchSize(), group.rank(), group.size());
      loading.add(new Part(mine, batch.size()));
      if (!mine.isEmpty() || batch.isEmpty()) {
        return mine;
      }
      // The placeholder is no larger than what the model is known to take.
      int size = getBatchSize() > group.size() ? LEAST_EXAMPLES : 1;
      return Collections.nCopies(size, batch.getFirst());
    }

    private byte[] draw() {
      LongStream.Builder words = LongStream.builder();
      int count = 0;
      while (count < INDICES_PER_BROADCAST && drawn.hasNext()) {
        List<Long> batch = drawn.next();
        words.add(batch.size());
        batch.forEach(words::add);
        count += 1 + batch.size();
      }
      ByteBuffer bytes = ByteBuffer.allocate(count * Long.BYTES);
      words.build().forEach(bytes::putLong);
      return bytes.array();
    }
  }
}
