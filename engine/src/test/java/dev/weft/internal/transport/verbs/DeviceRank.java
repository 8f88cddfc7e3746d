package dev.weft.internal.transport.verbs;

import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.transport.verbs.DeviceCases.Case;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * One of the four JVMs of {@code scripts/test-rdma}. They run the cases one after another, meeting
 * through files, and rank 0 prints the verdicts. The script bounds the time.
 */
public final class DeviceRank {
  private static final Duration SUSPICIOUSLY_LONG = Duration.ofMinutes(1);

  private final int rank;
  private final Path folder;

  private DeviceRank(int rank, Path folder) {
    this.rank = rank;
    this.folder = folder;
  }

  /** Takes the rank, a folder that the ranks share, and a real device's name if there is one. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    DeviceRank self = new DeviceRank(Integer.parseInt(arguments[0]), Path.of(arguments[1]));
    DeviceCases catalogue =
        new DeviceCases(Files.createDirectory(self.folder.resolve("rank" + self.rank)));
    List<Case> cases =
        arguments.length > 2 ? catalogue.onDevice(arguments[2]) : catalogue.inGuest();
    if (self.rank == 0) {
      System.out.println("test-rdma: running " + cases.size() + " cases");
    }
    for (int number = 0; number < cases.size(); number++) {
      if (self.rank == 0) {
        self.lead(number, cases.get(number));
      } else if (self.rank < cases.get(number).ranks()) {
        self.run(number, cases.get(number));
      }
    }
    if (self.rank == 0) {
      System.out.println("DONE");
    }
  }

  private void lead(int number, Case test) throws IOException, InterruptedException {
    StringBuilder errors = new StringBuilder();
    try (ReservedPort port = new ReservedPort()) {
      publish(number + ".coordinator", port.coordinator());
      run(number, test);
      for (int other = 0; other < test.ranks(); other++) {
        errors.append(await(number + ".errors" + other));
      }
    }
    String verdict = errors.isEmpty() ? "PASS " : "FAIL ";
    System.out.println(verdict + test.name() + errors);
  }

  private void run(int number, Case test) throws IOException, InterruptedException {
    String coordinator = await(number + ".coordinator");
    String error = "";
    Thread watchdog = watch(Thread.currentThread(), test);
    try {
      test.body().accept(new DeviceJob(rank, test.ranks(), coordinator, test.variables()));
    } catch (RuntimeException | AssertionError e) {
      e.printStackTrace(System.out);
      error = "\n     rank " + rank + ": " + e;
    }
    watchdog.interrupt();
    publish(number + ".errors" + rank, error);
  }

  /** Says where a case is once it has run suspiciously long, since a guest cannot be inspected. */
  private Thread watch(Thread worker, Case test) {
    Runnable report =
        () -> {
          try {
            while (true) {
              Thread.sleep(SUSPICIOUSLY_LONG);
              List<StackTraceElement> stack = Stream.of(worker.getStackTrace()).limit(14).toList();
              System.out.println(
                  "     rank " + rank + " is still in " + test.name() + ": " + stack);
            }
          } catch (InterruptedException e) {
            // The case has ended.
          }
        };
    return Thread.ofPlatform().daemon().start(report);
  }

  private void publish(String name, String text) throws IOException {
    Path draft = Files.writeString(folder.resolve(name + ".draft"), text);
    Files.move(draft, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
  }

  private String await(String name) throws IOException, InterruptedException {
    Path file = folder.resolve(name);
    while (!Files.exists(file)) {
      Thread.sleep(250);
    }
    return Files.readString(file);
  }
}
