package dev.weft.internal.failure;

import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Takes all of one resource of this process but a given rest, once, and gives it back. */
final class Hog {
  /** With stacks this large, a limit on the address space stops new threads and nothing else. */
  static final long STACK_BYTES = 1L << 30;

  private static final int MOST_DESCRIPTORS = 256;
  private static final int MOST_THREADS = 48;

  private final Fault resource;
  private final int rest;
  private final List<FileInputStream> files = new ArrayList<>();
  private final List<Thread> threads = new ArrayList<>();
  private boolean returned;
  private volatile Object[] heap;

  @SuppressWarnings("UnusedVariable") // Holds the place of the rest while the heap is filled.
  private volatile byte[] spared;

  Hog(Fault resource, int rest) {
    this.resource = resource;
    this.rest = rest;
  }

  /** Lowers the limits of this process, which must not be starting a thread meanwhile. */
  static void lowerLimits() throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    long used = 1024 * Long.parseLong(status.replaceAll("(?s).*VmSize:\\s*(\\d+).*", "$1"));
    Syscalls.limit(Syscalls.RLIMIT_AS, used + (MOST_THREADS * STACK_BYTES) + (STACK_BYTES / 2));
    Syscalls.limit(Syscalls.RLIMIT_NOFILE, MOST_DESCRIPTORS);
  }

  synchronized void take() {
    if (returned) {
      return;
    }
    if (resource == Fault.HEAP) {
      fillHeap();
    } else if (resource == Fault.THREADS) {
      startThreads();
    } else {
      openFiles();
    }
  }

  synchronized void giveBack() {
    returned = true;
    heap = null;
    if (resource != Fault.HEAP) {
      endThreads(threads.size());
      closeFiles(files.size());
    }
  }

  private void fillHeap() {
    spared = rest == 0 ? null : new byte[rest];
    for (int slots = 1 << 16; slots > 0; slots >>= 4) {
      try {
        while (true) {
          Object[] more = new Object[slots];
          more[0] = heap;
          heap = more;
        }
      } catch (OutOfMemoryError full) {
        // Smaller pieces may still fit.
      }
    }
    spared = null;
  }

  private void startThreads() {
    try {
      while (true) {
        threads.add(Thread.ofPlatform().daemon().name("test-idler").start(Hog::idle));
      }
    } catch (OutOfMemoryError full) {
      endThreads(rest);
    }
  }

  private static void idle() {
    while (!Thread.interrupted()) {
      LockSupport.park();
    }
  }

  private void endThreads(int count) {
    List<Thread> ending = threads.subList(0, count);
    ending.forEach(Thread::interrupt);
    while (ending.stream().anyMatch(Thread::isAlive)) {
      LockSupport.parkNanos(100_000);
    }
    ending.clear();
  }

  private void openFiles() {
    try {
      while (true) {
        files.add(new FileInputStream("/dev/null"));
      }
    } catch (FileNotFoundException full) {
      closeFiles(rest);
    }
  }

  private void closeFiles(int count) {
    try {
      for (int i = 0; i < count; i++) {
        files.removeLast().close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
