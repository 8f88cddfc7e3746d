package dev.weft.internal.group;

import dev.weft.internal.call.CallLabel;
import dev.weft.internal.call.CallSignature;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The signatures of a queue's latest calls. The queue's fences order its writes and reads. */
final class SignatureHistory {
  private static final int LENGTH = 64;

  private final long[] words = new long[2 * LENGTH];
  private final CallLabel[] labels = new CallLabel[LENGTH];

  /** A sender can be any number of messages ahead of its receiver, so these outlast the calls. */
  private final CallLabel[] recent = new CallLabel[LENGTH];

  private long labelsSeen;

  SignatureHistory() {
    Arrays.fill(recent, CallLabel.NONE);
    Arrays.fill(labels, CallLabel.NONE);
  }

  @SuppressWarnings("ReferenceEquality") // Skips the barrier of a store that changes nothing.
  void put(long sequence, long stamp, long extent, CallLabel label) {
    int slot = slot(sequence);
    words[2 * slot] = stamp;
    words[2 * slot + 1] = extent;
    if (labels[slot] != label) {
      labels[slot] = label;
    }
    if (label.digest() != 0) {
      remember(label);
    }
  }

  List<CallLabel> recentLabels() {
    List<CallLabel> known = new ArrayList<>();
    for (CallLabel label : recent) {
      if (label.digest() != 0) {
        known.add(label);
      }
    }
    return known;
  }

  /** Null unless the call is kept, given the last one that was put. The next may be under way. */
  @Nullable CallSignature get(long sequence, long last) {
    if (sequence < 1 || sequence > last || sequence <= last - LENGTH + 1) {
      return null;
    }
    int slot = slot(sequence);
    return new CallSignature(words[2 * slot], words[2 * slot + 1], labels[slot]);
  }

  private void remember(CallLabel label) {
    for (long seen = labelsSeen - 1; seen >= Math.max(0, labelsSeen - LENGTH); seen--) {
      if (recent[slot(seen)].digest() == label.digest()) {
        return;
      }
    }
    recent[slot(labelsSeen++)] = label;
  }

  private static int slot(long sequence) {
    return (int) sequence & (LENGTH - 1);
  }
}
