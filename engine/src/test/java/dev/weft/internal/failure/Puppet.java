package dev.weft.internal.failure;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.Work;
import dev.weft.internal.control.TestJobs;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A rank in a process of its own, which does what the lines on its input say and answers each with
 * a line. It ends when its input does, so it cannot outlive a test.
 */
final class Puppet {
  private static final int HAMMER_BYTES = 4 << 20;
  private static final byte MARK = 0x11;

  /** The start of the name of each thread that stays while a queued call waits. */
  private static final List<String> LASTING = List.of("weft-side", "weft-recorder", "weft-rank");

  private volatile Group group = Weft.init();
  private final Arena arena = group.newArena();
  private MemorySegment buffer = MemorySegment.NULL;
  private Work begun;
  private CompletableFuture<Void> future;

  public static void main(String[] args) throws IOException {
    ExecutorService caller = Executors.newSingleThreadExecutor();
    CompletableFuture<Puppet> self = new CompletableFuture<>();
    caller.execute(() -> answer(() -> start(self)));
    var commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      String[] words = line.split(" ", -1);
      // These interrupt a running command, and have no answer of their own.
      switch (words[0]) {
        case "abort" -> self.join().group.abort();
        case "close-arena" -> closeWhenFree(self.join().arena);
        default -> caller.execute(() -> answer(() -> self.join().obey(words)));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private static String start(CompletableFuture<Puppet> self) {
    self.complete(new Puppet());
    return "joined";
  }

  /** An arena refuses to close while a system call uses it. */
  static void closeWhenFree(Arena arena) {
    while (arena.scope().isAlive()) {
      try {
        arena.close();
      } catch (IllegalStateException inUse) {
        Thread.yield();
      }
    }
  }

  private static void answer(Supplier<String> command) {
    String answer;
    try {
      answer = "ok " + command.get();
    } catch (WeftException e) {
      answer = e.getClass().getSimpleName() + " " + e.culprits() + " " + e.getMessage();
    } catch (RuntimeException | Error e) {
      e.printStackTrace();
      answer = "error " + e;
    }
    System.out.println(PuppetProcess.ANSWER + answer.replace('\n', ' '));
  }

  private String obey(String[] words) {
    long argument = words.length > 1 ? Long.parseLong(words[1]) : 0;
    return switch (words[0]) {
      case "sum" -> Long.toString(group.allReduce(1L, ReduceOp.SUM));
      case "send" -> {
        group.sendBytes(new byte[100_000], (int) argument);
        yield "sent";
      }
      case "recv" -> Integer.toString(group.recvBytes((int) argument).length);
      case "begin" -> {
        begun = group.barrierAsync();
        yield "begun";
      }
      case "settle" -> {
        TestJobs.await("only these of Weft's threads are left: " + LASTING, Puppet::isSettled);
        yield "settled";
      }
      case "take-threads" -> {
        new Hog(Fault.THREADS, 0).take();
        yield "taken";
      }
      case "future" -> {
        future = begun.toCompletableFuture();
        yield "asked";
      }
      case "join" -> {
        future.join();
        yield "joined";
      }
      case "work" -> work(argument, Long.parseLong(words[2]));
      case "hammer" -> hammer();
      case "marked" -> Boolean.toString(isMarked());
      case "transports" ->
          IntStream.range(0, group.size()).mapToObj(group::transportTo).toList().toString();
      case "shrink" -> {
        try (Group old = group) {
          group = old.shrink();
        }
        yield group.worldRanks().toString();
      }
      case "rejoin" -> {
        group.close();
        group = Weft.init();
        yield group.toString();
      }
      case "close" -> {
        group.close();
        yield "closed";
      }
      case "exit" -> {
        System.exit(0);
        yield "unreachable";
      }
      default -> throw new IllegalArgumentException("unknown command " + words[0]);
    };
  }

  private String work(long seed, long steps) {
    Workload workload = new Workload(group, seed, arena);
    for (long step = 0; step < steps; step++) {
      workload.step();
    }
    return "done";
  }

  /** Reduces without a break until a call fails, and then marks every byte of the buffer. */
  private String hammer() {
    buffer = arena.allocate(HAMMER_BYTES, 4096).fill((byte) 0x55);
    try {
      for (long call = 0; ; call++) {
        group.allReduce(buffer, DType.I32, ReduceOp.MAX);
        if (call == 2) {
          answer(() -> "hammering");
        }
      }
    } finally {
      if (arena.scope().isAlive()) {
        buffer.fill(MARK);
      }
    }
  }

  /** Java knows a thread's name first, and Linux knows of the thread until its stack is free. */
  private static boolean isSettled() {
    List<String> names = new ArrayList<>();
    Thread.getAllStackTraces().keySet().forEach(thread -> names.add(thread.getName()));
    try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
      for (Path thread : threads.toList()) {
        names.add(Files.readString(thread.resolve("comm")));
      }
    } catch (IOException | UncheckedIOException threadEnded) {
      return false;
    }
    return names.stream()
        .filter(name -> name.startsWith("weft-"))
        .allMatch(name -> LASTING.stream().anyMatch(name::startsWith));
  }

  private boolean isMarked() {
    for (long i = 0; i < buffer.byteSize(); i++) {
      if (buffer.get(JAVA_BYTE, i) != MARK) {
        return false;
      }
    }
    return true;
  }
}
