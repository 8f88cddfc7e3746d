package dev.weft.internal.call;

import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Memory that an accelerator may be working on. Its segments are recognised by their scope, which
 * slices and read-only views keep. This lets a call tell what its own buffers are without loading
 * any code for accelerators.
 */
public abstract class DeviceMemory {
  /** Static because memory belongs to the process, and any group may be given it. */
  private static final Map<MemorySegment.Scope, DeviceMemory> OPEN = new ConcurrentHashMap<>();

  /** Saves the look-up. The map's own size is only an estimate while other threads change it. */
  private static volatile boolean anyOpen;

  private final MemorySegment.Scope scope;

  protected DeviceMemory(MemorySegment.Scope scope) {
    this.scope = scope;
  }

  /** The open device memory that a segment belongs to, or null for plain host memory. */
  public static @Nullable DeviceMemory of(MemorySegment segment) {
    return anyOpen && segment.isNative() ? OPEN.get(segment.scope()) : null;
  }

  /** Whether a segment is open memory on a device, which the CPU cannot reach. */
  public static boolean isDeviceOnly(MemorySegment segment) {
    DeviceMemory memory = of(segment);
    return memory != null && memory.isDeviceOnly();
  }

  /** Whether the CPU cannot reach this memory. The scope of such memory is never alive. */
  public abstract boolean isDeviceOnly();

  /** Whether any buffer of a call is device memory. */
  public static boolean isUsedBy(CallArguments call) {
    boolean used = of(call.in()) != null || of(call.out()) != null;
    for (int i = 0; !used && i < call.bucketBuffers(); i++) {
      used = of(call.bucketBuffer(i)) != null;
    }
    return used;
  }

  protected static Collection<DeviceMemory> allOpen() {
    return OPEN.values();
  }

  public final MemorySegment.Scope scope() {
    return scope;
  }

  /** Makes the memory known, and returns whichever memory holds its scope from now on. */
  protected final DeviceMemory register() {
    synchronized (DeviceMemory.class) {
      DeviceMemory earlier = OPEN.putIfAbsent(scope, this);
      anyOpen = true;
      return earlier == null ? this : earlier;
    }
  }

  protected final void unregister() {
    synchronized (DeviceMemory.class) {
      OPEN.remove(scope, this);
      anyOpen = !OPEN.isEmpty();
    }
  }
}
