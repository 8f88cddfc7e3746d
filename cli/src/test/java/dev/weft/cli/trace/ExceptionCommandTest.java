package dev.weft.cli.trace;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.weft.Group;
import dev.weft.WeftException;
import dev.weft.cli.Cli;
import dev.weft.internal.json.Json;
import dev.weft.testing.LocalRanks;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command in an exception gives that exception's culprits. */
class ExceptionCommandTest {
  @TempDir private Path folder;

  @Test
  void withOneHostsDumpsAndALaterJobInTheSameFolder() {
    WeftException first = timeOutWaitingFor(3);
    WeftException second = timeOutWaitingFor(1);
    assertThat(first.culprits()).contains(3);
    assertThat(second.culprits()).contains(1);
    for (WeftException error : List.of(first, second)) {
      assertThat(analyze(error).get("culprits")).hasToString(error.culprits().toString());
    }
  }

  @Test
  void aRankThatClosedItsGroupLeftEarly() {
    List<WeftException> errors =
        LocalRanks.of(3)
            .with(config -> config.traceDir(folder))
            .call(
                world -> {
                  world.barrier();
                  return world.rank() == 1
                      ? null
                      : catchThrowableOfType(WeftException.class, world::barrier);
                });
    Map<String, Object> report = analyze(errors.getFirst());
    assertThat(report).containsEntry("culprits", List.of(1L));
    assertThat((String) report.get("summary")).contains("left early");
  }

  /** Rank 0's error in a job of four, of which ranks 2 and 3 write their dumps elsewhere. */
  private WeftException timeOutWaitingFor(int late) {
    CountDownLatch failed = new CountDownLatch(3);
    return LocalRanks.of(4)
        .withEach((config, rank) -> config.traceDir(folder.resolve("host" + rank / 2)))
        .call(
            world -> {
              world.barrier();
              if (world.rank() == late) {
                failed.await();
                return null;
              }
              Group view = world.rank() == 0 ? world.withTimeout(Duration.ofMillis(500)) : world;
              WeftException error = catchThrowableOfType(WeftException.class, view::barrier);
              failed.countDown();
              return error;
            })
        .getFirst();
  }

  @SuppressWarnings("unchecked")
  private static Map<String, Object> analyze(WeftException error) {
    String command = error.getMessage().split("run: weft ", -1)[1] + " --json";
    return (Map<String, Object>) Json.parse(Cli.run(command.split(" ", -1)).out(), command);
  }
}
