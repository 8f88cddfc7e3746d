package dev.weft.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.util.Pair;
import dev.weft.Group;
import dev.weft.train.Replicas;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** This rank's copy of a model's parameters, in an order that is the same in every process. */
final class Replica {
  /** A parameter, its name in the model, and the tensor that DJL's trainer computes with. */
  static final class Entry {
    final String name;
    final Parameter parameter;
    final NDArray weights;

    private Entry(String name, Parameter parameter) {
      this.name = name;
      this.parameter = parameter;
      this.weights = parameter.getArray();
    }

    boolean isTrained() {
      return parameter.requiresGradient() && weights.size() > 0;
    }

    private boolean isStatistic() {
      return !parameter.requiresGradient()
          && (parameter.getType() == Parameter.Type.RUNNING_MEAN
              || parameter.getType() == Parameter.Type.RUNNING_VAR);
    }

    /** The error for a parameter that cannot be trained on several ranks. */
    IllegalArgumentException refusal(String causeAndRemedy) {
      return new IllegalArgumentException("The parameter '" + name + "' " + causeAndRemedy + ".");
    }
  }

  private final List<Entry> entries = new ArrayList<>();

  Replica(Block block) {
    Set<List<Long>> seen = new HashSet<>();
    Set<String> names = new HashSet<>();
    for (Pair<String, Parameter> pair : block.getParameters()) {
      String name = String.valueOf(pair.getKey());
      Entry entry =
          new Entry(names.add(name) ? name : name + "#" + entries.size(), pair.getValue());
      requireSupported(entry);
      // Shared blocks and tied weights list one tensor twice, and it must be updated once.
      MemorySegment memory = Tensors.memoryOf(entry.weights);
      if (seen.add(List.of(memory.address(), memory.byteSize()))) {
        entries.add(entry);
      }
    }
    requireUsable();
  }

  List<Entry> entries() {
    return entries;
  }

  /** Checks what a program can change between steps. Raw memory is read only after this. */
  void requireUsable() {
    for (Entry entry : entries) {
      if (entry.weights.isReleased()) {
        throw new IllegalStateException(
            "The parameter '" + entry.name + "' has been closed; close the model after training.");
      } else if (entry.parameter.getArray() != entry.weights) {
        throw entry.refusal(
            "was loaded after the trainer was initialized, which DJL's trainers do not notice;"
                + " load the model first, or make a new trainer");
      } else if ((entry.isTrained() || entry.isStatistic())
          && entry.weights.getDataType() != DataType.FLOAT32) {
        throw entry.refusal(
            "is " + entry.weights.getDataType() + "; make it FLOAT32, or freeze it");
      }
    }
  }

  /** Gives every rank rank 0's values, after checking that all have the same parameters. */
  void broadcast(Group group) {
    Agreement.require(
        group,
        entries.stream()
            .map(e -> "'" + e.name + "' " + e.weights.getShape() + " " + e.weights.getDataType())
            .toList(),
        "Build the same model on every rank");
    for (Entry entry : entries) {
      group.broadcast(Tensors.memoryOf(entry.weights), 0);
    }
  }

  void zeroGradients() {
    for (Entry entry : entries) {
      if (entry.isTrained()) {
        try (NDArray gradient = entry.weights.getGradient()) {
          Tensors.memoryOf(gradient).fill((byte) 0);
        }
      }
    }
  }

  void check(Group group) {
    Map<String, MemorySegment> memory = new HashMap<>();
    entries.forEach(entry -> memory.put(entry.name, Tensors.memoryOf(entry.weights)));
    Replicas.check(group, memory);
  }

  List<Entry> trained() {
    return entries.stream().filter(Entry::isTrained).toList();
  }

  List<Entry> statistics() {
    return entries.stream().filter(Entry::isStatistic).toList();
  }

  private static void requireSupported(Entry entry) {
    NDArray weights = entry.weights;
    if (!weights.getDevice().equals(Device.cpu())) {
      throw entry.refusal("is on " + weights.getDevice() + "; load the model on the CPU");
    } else if (weights.isSparse()) {
      throw entry.refusal("is sparse; make it dense");
    } else if (weights.size() * weights.getDataType().getNumOfBytes() > Integer.MAX_VALUE - 8) {
      throw entry.refusal("has 2 GiB or more, of which DJL cannot show the memory; split it");
    } else if (!Tensors.isContiguous(weights)) {
      throw entry.refusal("is not contiguous; set it to array.flatten().reshape(array.getShape())");
    }
  }
}
