package dev.weft.internal.transport.verbs.ibv;

import dev.weft.bindings.generated.verbs.Verbs;
import dev.weft.bindings.generated.verbs.ibv_mr;
import dev.weft.bindings.generated.verbs.ibv_port_attr;
import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.FabricException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** A libibverbs context and protection domain, for one port. */
final class IbverbsDevice implements Fabric.Device {
  private static final Errno OPEN =
      new Errno(Verbs.ibv_open_device$address(), Verbs.ibv_open_device$descriptor());
  private static final Errno ALLOCATE_DOMAIN =
      new Errno(Verbs.ibv_alloc_pd$address(), Verbs.ibv_alloc_pd$descriptor());
  private static final Errno REGISTER =
      new Errno(Verbs.ibv_reg_mr$address(), Verbs.ibv_reg_mr$descriptor());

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
  final Duration liveness;

  IbverbsDevice(
      String name, MemorySegment device, int portNumber, int gidIndex, Duration liveness) {
    this.name = name;
    this.liveness = liveness;
    context = OPEN.call(device).orThrow(name, "ibv_open_device");
    try {
      port = IbverbsPort.discover(name, context, portNumber, gidIndex);
      domain = ALLOCATE_DOMAIN.call(context).orThrow(name, "ibv_alloc_pd");
    } catch (FabricException e) {
      Verbs.ibv_close_device(context);
      throw e;
    }
  }

  /** No attribute says whether a device has RC; the only way to know is to try. */
  @Override
  public boolean isReliable() {
    try {
      createQueuePair(true, 1).close();
      return true;
    } catch (FabricException e) {
      // Throws if the cause was something else, such as the memlock limit.
      createQueuePair(false, 1).close();
      return false;
    }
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
    Errno.Result result = REGISTER.call(domain, memory, memory.byteSize(), access);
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
