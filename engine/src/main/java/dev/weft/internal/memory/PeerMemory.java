package dev.weft.internal.memory;

import dev.weft.internal.os.HeapReserve;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * This JVM's views of one process's regions, shared by all links to that process.
 *
 * <p>A view keeps its owner's pages alive, so it is dropped when the last link lets go, or after
 * the owner has closed the region: as soon as another region is mapped, or else within about a
 * second. An owner closes a region that is being read only in a call that fails anyway. The delay
 * lets the reader hear of the failure first; after it the reader gets an exception from the
 * segment.
 */
public final class PeerMemory {
  private static final long SWEEP_NANOS = TimeUnit.MILLISECONDS.toNanos(400);
  private static final int GRACE_SWEEPS = 2;

  /**
   * Guards itself, {@link #sweeper} and every {@link #users}. Never held with an instance's lock.
   */
  private static final List<PeerMemory> IN_USE = new ArrayList<>();

  private static @Nullable Thread sweeper;

  private final ProcessId owner;
  private volatile View[] views = {};
  private int users;

  private PeerMemory(ProcessId owner) {
    this.owner = owner;
  }

  /** Starts using a process's memory. Each call is matched by one {@link #release}. */
  public static PeerMemory acquire(ProcessId owner) {
    synchronized (IN_USE) {
      for (PeerMemory memory : IN_USE) {
        if (memory.owner.pid() == owner.pid() && memory.owner.nonce() == owner.nonce()) {
          memory.users++;
          return memory;
        }
      }
      PeerMemory memory = new PeerMemory(owner);
      memory.users = 1;
      IN_USE.add(memory);
      return memory;
    }
  }

  public void release() {
    Thread idle;
    synchronized (IN_USE) {
      if (--users > 0) {
        return;
      }
      IN_USE.remove(this);
      idle = IN_USE.isEmpty() ? sweeper : null;
    }
    for (int tries = 0; ; tries++) {
      try {
        dropAll();
        break;
      } catch (OutOfMemoryError full) {
        // The caller cannot release again.
        if (!HeapReserve.prepareRetry(tries)) {
          throw full;
        }
      }
    }
    if (idle != null) {
      LockSupport.unpark(idle);
    }
  }

  /**
   * The region behind a handle. Allocates nothing and takes no lock once the handle has been seen.
   *
   * @throws IOException if the owner or the region is gone
   */
  public MemorySegment view(long handle) throws IOException {
    return view(handle, true);
  }

  /**
   * Like {@link #view}, for one of many ranks that each read a part. Page tables are then filled on
   * first use, since those for all of every peer's region would grow with the square of the ranks.
   */
  public MemorySegment sparseView(long handle) throws IOException {
    return view(handle, false);
  }

  private MemorySegment view(long handle, boolean populate) throws IOException {
    MemorySegment view = find(handle);
    if (view == null) {
      view = map(handle, populate);
      startSweeper();
    }
    return view;
  }

  private @Nullable MemorySegment find(long handle) {
    for (View view : views) {
      if (view.handle == handle) {
        return view.segment;
      }
    }
    return null;
  }

  private synchronized MemorySegment map(long handle, boolean populate) throws IOException {
    MemorySegment known = find(handle);
    if (known != null) {
      return known;
    }
    dropClosed(0);
    View[] grown = Arrays.copyOf(views, views.length + 1);
    Mapping mapping = Mapping.of(owner, handle, populate);
    try {
      grown[views.length] = new View(handle, mapping);
    } catch (OutOfMemoryError e) {
      mapping.unmap();
      throw e;
    }
    views = grown;
    return grown[grown.length - 1].segment;
  }

  private synchronized void dropClosed(int graceSweeps) {
    for (View view : views) {
      if (view.mapping.isClosed() && view.sweepsSinceClosed++ >= graceSweeps) {
        drop(view);
      }
    }
  }

  private synchronized void dropAll() {
    for (View view : views) {
      drop(view);
    }
  }

  private void drop(View view) {
    List<View> kept = new ArrayList<>(Arrays.asList(views));
    kept.remove(view);
    View[] rest = kept.toArray(new View[0]);
    try {
      if (view.lifetime.scope().isAlive()) {
        view.lifetime.close();
      }
    } catch (IllegalStateException inSystemCall) {
      // A socket or a native call is using the view. It must stay mapped until a later sweep.
      return;
    }
    views = rest;
    view.mapping.unmap();
  }

  private static void startSweeper() {
    synchronized (IN_USE) {
      if (sweeper == null) {
        Thread thread = new Thread(null, new Sweeper(), "weft-views", 0, false);
        thread.setDaemon(true);
        thread.start();
        sweeper = thread;
      }
    }
  }

  /** Runs until no view is left. Not a lambda, whose linking would delay the first large call. */
  private static final class Sweeper implements Runnable {
    @Override
    public void run() {
      for (boolean needed = true; needed; ) {
        Thread.interrupted();
        LockSupport.parkNanos(SWEEP_NANOS);
        try {
          needed = sweep();
        } catch (OutOfMemoryError full) {
          // The next sweep makes up for it.
        }
      }
    }

    private static boolean sweep() {
      List<PeerMemory> mapped = new ArrayList<>();
      synchronized (IN_USE) {
        for (PeerMemory memory : IN_USE) {
          if (memory.views.length > 0) {
            mapped.add(memory);
          }
        }
        if (mapped.isEmpty()) {
          sweeper = null;
          return false;
        }
      }
      for (PeerMemory memory : mapped) {
        memory.dropClosed(GRACE_SWEEPS);
      }
      return true;
    }
  }

  private static final class View {
    final long handle;
    final Mapping mapping;
    final Arena lifetime = Arena.ofShared();
    final MemorySegment segment;
    int sweepsSinceClosed;

    @SuppressWarnings("restricted")
    View(long handle, Mapping mapping) {
      this.handle = handle;
      this.mapping = mapping;
      this.segment =
          MemorySegment.ofAddress(mapping.address())
              .reinterpret(mapping.byteSize(), lifetime, null);
    }
  }
}
