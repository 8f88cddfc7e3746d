package dev.weft.internal.recorder;

import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The latest calls of a rank, written by any number of threads.
 *
 * <p>A slot is reused only when its previous call has completed, so no two calls ever write to the
 * same one. A call that is still active after a whole lap is set aside with its slot: it is
 * probably the one that hangs.
 */
final class CallRingBuffer {
  private static final int FEWEST_SLOTS = 64;

  private final int capacity;
  private final int mask;

  /** Fences order its elements, since an atomic array would be slow until it is compiled. */
  private final CallSlot[] slots;

  private final AtomicLong next = new AtomicLong();
  private final Map<Long, CallSlot> setAside = new HashMap<>();

  CallRingBuffer(int capacity) {
    this.capacity = capacity;
    int size = Math.max(FEWEST_SLOTS, Integer.highestOneBit(capacity * 2 - 1));
    mask = size - 1;
    slots = new CallSlot[size];
    for (int i = 0; i < size; i++) {
      slots[i] = new CallSlot(CallSlot.stamp(i - (long) size, CallSlot.COMPLETED));
    }
  }

  long nextId() {
    return next.getAndIncrement();
  }

  long issued() {
    return next.get();
  }

  /** The slot for a new call, in the phase {@link CallSlot#WRITING}. */
  CallSlot claim(long id) {
    CallSlot slot = slotOf(id);
    if (slot.getAcquire() != reusableBy(id)) {
      return replace(id);
    }
    slot.setPlain(CallSlot.stamp(id, CallSlot.WRITING));
    VarHandle.storeStoreFence();
    return slot;
  }

  /** The slot of a call that has not finished, or null. */
  @Nullable CallSlot active(long id) {
    CallSlot slot = slotOf(id);
    long stamp = slot.getAcquire();
    if (CallSlot.id(stamp) != id) {
      return activeAside(id);
    }
    return CallSlot.isFinished(stamp) ? null : slot;
  }

  /** A copy of the latest call, or null if there is none or a newer one is being written. */
  @Nullable CallSlot latest() {
    long id = next.get() - 1;
    return id < 0 ? null : slotOf(id).copy(id);
  }

  /** Copies of the latest {@code capacity} calls and of older active ones, oldest first. */
  synchronized List<CallSlot> snapshot() {
    long end = next.get();
    Map<Long, CallSlot> copies = new TreeMap<>();
    for (long id = end - 1; id >= Math.max(0, end - mask - 1); id--) {
      keep(copies, slotOf(id).copy(id), end);
    }
    setAside.forEach((id, slot) -> keep(copies, slot.copy(id), end));
    return new ArrayList<>(copies.values());
  }

  private void keep(Map<Long, CallSlot> copies, @Nullable CallSlot copy, long end) {
    if (copy != null
        && (CallSlot.id(copy.get()) >= end - capacity || !CallSlot.isFinished(copy.get()))) {
      copies.put(CallSlot.id(copy.get()), copy);
    }
  }

  private CallSlot slotOf(long id) {
    CallSlot slot = slots[(int) id & mask];
    VarHandle.acquireFence();
    return slot;
  }

  private long reusableBy(long id) {
    return CallSlot.stamp(id - mask - 1, CallSlot.COMPLETED);
  }

  private synchronized CallSlot replace(long id) {
    int index = (int) id & mask;
    CallSlot old = slots[index];
    long stamp = old.get();
    CallSlot fresh = new CallSlot(CallSlot.stamp(id, CallSlot.WRITING));
    if (CallSlot.id(stamp) > id) {
      // This thread was overtaken by a whole lap between taking its id and its slot.
      putAside(id, fresh);
      return fresh;
    }
    if (!CallSlot.isFinished(stamp)) {
      putAside(CallSlot.id(stamp), old);
    } else if (CallSlot.phase(stamp) == CallSlot.COMPLETED && stamp != reusableBy(id)) {
      // The thread that this one overtakes may be just about to write to it.
      putAside(CallSlot.id(stamp) + mask + 1, old);
    }
    VarHandle.releaseFence();
    slots[index] = fresh;
    return fresh;
  }

  private void putAside(long id, CallSlot slot) {
    // Sweeping only now and then keeps a long queue of asynchronous calls linear.
    if (setAside.size() < FEWEST_SLOTS || id % FEWEST_SLOTS == 0) {
      setAside.entrySet().removeIf(entry -> isOver(entry.getKey(), entry.getValue().get()));
    }
    if (setAside.size() <= mask || setAside.containsKey(id)) {
      setAside.put(id, slot);
    }
  }

  private static boolean isOver(long id, long stamp) {
    return stamp >= CallSlot.stamp(id, CallSlot.COMPLETED);
  }

  private synchronized @Nullable CallSlot activeAside(long id) {
    CallSlot slot = setAside.get(id);
    return slot == null || isOver(id, slot.get()) ? null : slot;
  }
}
