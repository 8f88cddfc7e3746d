package dev.weft.internal.transport.verbs.ibv;

import dev.weft.bindings.generated.verbs.Verbs;
import dev.weft.bindings.generated.verbs.ibv_device;
import dev.weft.bindings.generated.verbs.ibv_mr;
import dev.weft.bindings.generated.verbs.ibv_port_attr;
import dev.weft.internal.config.IbverbsSettings;
import dev.weft.internal.config.VerbsSettings;
import dev.weft.internal.config.VerbsSettings.Profile;
import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.FabricException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A libibverbs context and protection domain, for one port. */
final class IbverbsDevice implements Fabric.Device {
  private static final Errno OPEN =
      new Errno(Verbs.ibv_open_device$address(), Verbs.ibv_open_device$descriptor());
  private static final Errno ALLOCATE_DOMAIN =
      new Errno(Verbs.ibv_alloc_pd$address(), Verbs.ibv_alloc_pd$descriptor());
  private static final Errno REGISTER =
      new Errno(Verbs.ibv_reg_mr$address(), Verbs.ibv_reg_mr$descriptor());

  private static final String OTHER_WAYS = "another device or WEFT_TRANSPORT=tcp";

  private record Region(MemorySegment handle, int local, int remote) implements Fabric.Key {
    @Override
    public void close() {
      Verbs.ibv_dereg_mr(handle);
    }
  }

  final String name;
  final MemorySegment context;
  final MemorySegment domain;
  final IbverbsPort port;
  final IbverbsSettings settings;
  final byte timeout;
  private final boolean reliable;

  IbverbsDevice(
      String name,
      MemorySegment device,
      int portNumber,
      IbverbsSettings settings,
      Profile profile,
      Duration liveness) {
    this.name = name;
    this.settings = settings;
    timeout =
        settings.timeout() >= 0
            ? (byte) settings.timeout()
            : Retries.timeoutFor(liveness, settings.retryCount());
    // Such a device creates RC queue pairs, and refuses only to connect them.
    if (ibv_device.transport_type(device) == Verbs.IBV_TRANSPORT_IWARP()) {
      throw new FabricException(
          name + " speaks iWARP, which Weft does not; switch it to RoCE, or use " + OTHER_WAYS);
    }
    context = OPEN.call(device).orThrow(name, "ibv_open_device");
    try {
      port = IbverbsPort.discover(name, context, portNumber, settings);
      domain = ALLOCATE_DOMAIN.call(context).orThrow(name, "ibv_alloc_pd");
    } catch (FabricException e) {
      Verbs.ibv_close_device(context);
      throw e;
    }
    try {
      reliable = tryQueuePairs(profile);
    } catch (FabricException e) {
      close();
      throw e;
    }
  }

  @Override
  public boolean isReliable() {
    return reliable;
  }

  @Override
  public boolean isUp() {
    try (Arena arena = Arena.ofConfined()) {
      return IbverbsPort.isActive(context, port.number(), ibv_port_attr.allocate(arena));
    }
  }

  @Override
  public Fabric.Key register(MemorySegment memory, boolean remoteWrite) {
    int access =
        Verbs.IBV_ACCESS_LOCAL_WRITE() | (remoteWrite ? Verbs.IBV_ACCESS_REMOTE_WRITE() : 0);
    // What a peer writes is read only after a later completion, which no write may pass.
    boolean relaxed = remoteWrite && settings.relaxedOrdering();
    int optional = relaxed ? Verbs.IBV_ACCESS_RELAXED_ORDERING() : 0;
    Errno.Result result = REGISTER.call(domain, memory, memory.byteSize(), access | optional);
    if (result.failed() && relaxed) {
      // Older libraries and kernels refuse the flag, where newer ones ignore it.
      result = REGISTER.call(domain, memory, memory.byteSize(), access);
    }
    if (result.failed() && (result.errno() == Errno.ENOMEM || result.errno() == Errno.EPERM)) {
      throw FabricException.memoryLock(name, memory.byteSize(), memoryLockLimit());
    }
    MemorySegment region = result.orThrow(name, "ibv_reg_mr");
    return new Region(region, ibv_mr.lkey(region), ibv_mr.rkey(region));
  }

  @Override
  public Fabric.QueuePair createQueuePair(boolean reliable, int depth) {
    return new IbverbsQueuePair(this, reliable, depth);
  }

  @Override
  public void close() {
    Verbs.ibv_dealloc_pd(domain);
    Verbs.ibv_close_device(context);
  }

  /** Returns whether the device has RC. No attribute tells, so the only way to know is to try. */
  private boolean tryQueuePairs(Profile profile) {
    String noRc = refusalOf(true);
    if (noRc == null && profile != Profile.UC) {
      return true;
    }
    String noUc = refusalOf(false);
    if (noRc != null && noUc != null) {
      throw new FabricException(
          "%s can create neither RC nor UC queue pairs, like AWS EFA: %s; use %s"
              .formatted(name, noRc, OTHER_WAYS));
    }
    if (noUc != null || profile == Profile.RC) {
      throw new FabricException(
          "%s cannot create %s queue pairs: %s; set %s to auto"
              .formatted(name, profile, noUc == null ? noRc : noUc, VerbsSettings.PROFILE));
    }
    return noRc == null;
  }

  /** Why a queue pair cannot be had, or null. A shortage says nothing of the device, and throws. */
  private @Nullable String refusalOf(boolean rc) {
    try {
      createQueuePair(rc, 1).close();
      return null;
    } catch (FabricException e) {
      if (e.isShortage()) {
        throw e;
      }
      return e.reason();
    }
  }

  private static String memoryLockLimit() {
    String label = "Max locked memory";
    try {
      for (String line : Files.readAllLines(Path.of("/proc/self/limits"))) {
        if (line.startsWith(label)) {
          String soft = line.substring(label.length()).strip().split(" ", 2)[0];
          return soft.equals("unlimited") ? soft : soft + " bytes";
        }
      }
      return "unknown";
    } catch (IOException e) {
      return "unknown";
    }
  }
}
