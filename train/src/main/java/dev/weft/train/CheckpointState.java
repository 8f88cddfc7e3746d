package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.DType;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Names the memory that {@link Checkpoints} saves and loads. It copies nothing, so one instance
 * serves for as long as the memory stays in place. Every rank adds the same tensors, in any order.
 */
public final class CheckpointState {
  private static final int MOST_NAME_CHARS = 1024;
  private static final int MOST_TEXT_CHARS = 1 << 20;
  private static final Pattern RESERVED =
      Pattern.compile("__metadata__|.*\\[\\d+:\\d+]", Pattern.DOTALL);

  private final SortedMap<String, HeldTensor> held = new TreeMap<>();
  private final SortedMap<String, String> metadata = new TreeMap<>();
  private boolean ignoresOthers;

  /** Makes a state with no tensors. */
  public CheckpointState() {}

  /**
   * Adds a tensor that is the same on every rank. The ranks share the work of writing it.
   *
   * @param name its name in the checkpoint
   * @param data all its elements, in host memory and in row-major order
   * @param type the type of the elements; {@link DType#U8} stands for plain bytes
   * @param shape its dimensions; with none, it is flat
   * @return this state
   */
  public CheckpointState replicated(String name, MemorySegment data, DType type, long... shape) {
    long elements = elementsIn(name, data, type);
    List<Long> dimensions =
        Checks.notNull(shape, "shape").length == 0
            ? List.of(elements)
            : Arrays.stream(shape).boxed().toList();
    TensorSpec tensor = spec(name, type, dimensions);
    if (tensor.elements() != elements) {
      throw new IllegalArgumentException(
          (tensor + " takes " + tensor.bytes() + " bytes, but its memory has " + data.byteSize())
              + "; correct the shape or the type");
    }
    return add(new HeldTensor(tensor, List.of(new TensorPiece(tensor, 0, elements)), data, false));
  }

  /**
   * Adds this rank's part of a flat tensor that is divided among the ranks. For a save, the ranks'
   * parts must hold each element exactly once. For a load, each rank may ask for any part.
   *
   * @param name its name in the checkpoint
   * @param part consecutive elements in host memory, or none
   * @param type the type of the elements
   * @param first the index of the part's first element in the whole tensor
   * @param total the number of elements in the whole tensor
   * @return this state
   */
  public CheckpointState sharded(
      String name, MemorySegment part, DType type, long first, long total) {
    return sharded(
        name, part, type, new long[] {first, first + elementsIn(name, part, type)}, total);
  }

  /**
   * Does the same as {@link #sharded(String, MemorySegment, DType, long, long)} for a part that has
   * several ranges of the tensor.
   *
   * @param name its name in the checkpoint
   * @param part the elements of the ranges, end to end, in host memory
   * @param type the type of the elements
   * @param ranges for each range, in ascending order, its first index and the one after its last
   * @param total the number of elements in the whole tensor
   * @return this state
   */
  public CheckpointState sharded(
      String name, MemorySegment part, DType type, long[] ranges, long total) {
    long elements = elementsIn(name, part, type);
    TensorSpec tensor = spec(name, type, List.of(total));
    List<TensorPiece> pieces = new ArrayList<>();
    for (int i = 0; i < Checks.notNull(ranges, "ranges").length; i += 2) {
      long earliest = i == 0 ? 0 : ranges[i - 1];
      if (i + 1 == ranges.length
          || ranges[i] < earliest
          || ranges[i + 1] < ranges[i]
          || ranges[i + 1] > total) {
        throw new IllegalArgumentException(
            ("the range from " + ranges[i] + " does not lie within " + tensor)
                + "; give a start and an end for each range, in elements and in ascending order");
      }
      pieces.add(new TensorPiece(tensor, ranges[i], ranges[i + 1]));
    }
    long inRanges = pieces.stream().mapToLong(piece -> piece.end() - piece.start()).sum();
    if (inRanges != elements) {
      throw new IllegalArgumentException(
          "the ranges of '" + name + "' have " + inRanges + " elements, and its part " + elements);
    }
    return add(new HeldTensor(tensor, pieces, part, true));
  }

  /**
   * Adds state of an optimizer that has one F32 for each element of this rank's shards. It becomes
   * a tensor {@code name.parameter} for each parameter, so it loads with any number of ranks and
   * any size of buckets.
   *
   * @param name what the tensors' names start with, such as {@code momentum}
   * @param optimizer the optimizer, which says what this rank's shards are
   * @param state {@link ShardedOptimizer#stateSize} elements, indexed by {@link Shard#stateOffset}
   * @return this state
   */
  public CheckpointState sharded(String name, ShardedOptimizer optimizer, MemorySegment state) {
    long elements = elementsIn(name, state, DType.F32);
    if (elements != Checks.notNull(optimizer, "optimizer").stateSize()) {
      throw new IllegalArgumentException(
          ("'" + name + "' has " + elements + " F32 elements; give it the optimizer's stateSize(),")
              + (" which is " + optimizer.stateSize()));
    }
    ParameterLayout layout = optimizer.layout();
    Shard[] shards = new Shard[layout.count()];
    optimizer.shards().forEach(shard -> shards[shard.parameter()] = shard);
    for (int p = 0; p < shards.length; p++) {
      Shard shard = shards[p];
      sharded(
          name + "." + layout.name(p),
          shard == null
              ? MemorySegment.NULL
              : FloatSegments.slice(state, shard.stateOffset(), shard.size()),
          DType.F32,
          shard == null ? 0 : shard.offset(),
          layout.size(p));
    }
    return this;
  }

  /**
   * Sets a text to save with the tensors, which {@link Checkpoint#metadata} gives back. Rank 0's
   * texts are the ones that are saved.
   *
   * @param key up to 1,024 characters
   * @param text up to 2^20 characters, which replace the key's earlier text
   * @return this state
   */
  public CheckpointState metadata(String key, String text) {
    metadata.put(checked(key, "key", MOST_NAME_CHARS), checked(text, "text", MOST_TEXT_CHARS));
    return this;
  }

  /**
   * Lets a load leave out the checkpoint's other tensors, as for a program that needs the weights
   * but not the optimizer's state. Without this, such a checkpoint is refused.
   *
   * @return this state
   */
  public CheckpointState ignoreOthers() {
    ignoresOthers = true;
    return this;
  }

  boolean ignoresOthers() {
    return ignoresOthers;
  }

  /** The tensors by name. */
  SortedMap<String, HeldTensor> held() {
    return Collections.unmodifiableSortedMap(held);
  }

  Map<String, String> texts() {
    return Collections.unmodifiableSortedMap(metadata);
  }

  /** Refuses memory that a save or a load would stumble over when it is half done. */
  void requireAccess(boolean forWriting) {
    for (HeldTensor one : held.values()) {
      MemorySegment data = one.data();
      String name = "the memory of '" + one.tensor().name() + "' ";
      if (!data.scope().isAlive() || !data.isAccessibleBy(Thread.currentThread())) {
        throw new IllegalArgumentException(
            name + "is closed, on a GPU, or another thread's; pass host memory that is open");
      } else if (forWriting && data.isReadOnly()) {
        throw new IllegalArgumentException(name + "is read-only, so nothing can be loaded into it");
      }
    }
  }

  private CheckpointState add(HeldTensor one) {
    String name = one.tensor().name();
    if (held.putIfAbsent(name, one) != null) {
      throw new IllegalArgumentException(
          "the state already has a tensor '" + name + "'; give each tensor its own name");
    }
    return this;
  }

  private static long elementsIn(String name, MemorySegment data, DType type) {
    Checks.notNull(name, "name");
    long bytes = Checks.notNull(data, "memory").byteSize();
    if (bytes % Checks.notNull(type, "type").byteSize() != 0) {
      throw new IllegalArgumentException(
          "'" + name + "' has " + bytes + " bytes, which is no whole number of " + type);
    }
    return bytes / type.byteSize();
  }

  private static TensorSpec spec(String name, DType type, List<Long> shape) {
    if (RESERVED.matcher(checked(name, "name", MOST_NAME_CHARS)).matches()) {
      throw new IllegalArgumentException(
          ("a tensor cannot be named '" + name + "', since the files use __metadata__, and names")
              + " that end like [0:8], for themselves; choose another name");
    }
    TensorSpec tensor = new TensorSpec(name, type, shape);
    if (!tensor.isPossible()) {
      throw new IllegalArgumentException(tensor + " has a length that is negative or too large");
    }
    return tensor;
  }

  private static String checked(String text, String what, int mostChars) {
    if (Checks.notNull(text, what).length() > mostChars) {
      throw new IllegalArgumentException(
          "a " + what + " has at most " + mostChars + " characters, not " + text.length());
    } else if (!UTF_8.newEncoder().canEncode(text)) {
      throw new IllegalArgumentException(
          "the " + what + " '" + text + "' has half of a surrogate pair, which UTF-8 cannot hold");
    }
    return text;
  }
}
