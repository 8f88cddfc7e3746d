package dev.weft.internal.transport.verbs;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.inParallel;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.control.TestJobs;
import dev.weft.internal.group.DefaultGroupFactory;
import dev.weft.internal.transport.emulated.EmulatedNetwork;
import dev.weft.internal.transport.verbs.setup.VerbsBootstrap;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rank 1 runs out of something inside the verbs transport. */
final class ShortageTest {
  private record Fault(String method, Supplier<Throwable> error) {}

  private final DeviceMatrix matrix = EmulatedNetwork.matrix(2, 1, false);
  private final EmulatedNetwork network = new EmulatedNetwork(false).wire(matrix);

  /** Strikes once, at rank 1's next call of that method on a device or a queue pair. */
  private final AtomicReference<Fault> fault = new AtomicReference<>();

  private List<Group> worlds = List.of();

  @BeforeEach
  void join(@TempDir Path traces) {
    List<Config> configs =
        TestJobs.configs(
            2, rank -> Map.of("WEFT_TIMEOUT", "1m", "WEFT_TRACE_DIR", traces.toString()));
    Interception faults = this::strike;
    Fabric faulty = faults.around(Fabric.class, network.fabricOf(1));
    worlds =
        inParallel(
            2,
            rank ->
                () ->
                    DefaultGroupFactory.joinOverVerbs(
                        configs.get(rank),
                        false,
                        control ->
                            new VerbsBootstrap(
                                control, rank == 1 ? faulty : network.fabricOf(0), matrix)));
  }

  @AfterEach
  void leavesNothingBehind() {
    worlds.forEach(Group::close);
    assertThat(network.openObjects()).isZero();
    assertThat(network.violations()).isEmpty();
  }

  @Test
  void theMemlockLimitIsTheRanksOwnFault() {
    fault.set(new Fault("register", () -> FabricException.memoryLock("emu0a", 1, "0 bytes")));
    assertRankOneIsNamed("ulimit -l");
  }

  @Test
  void aFullHeapAmongCompletionsIsTheRanksOwnFault() {
    assertThat(sums(worlds)).containsOnly(2L);
    fault.set(new Fault("poll", () -> new OutOfMemoryError("Java heap space")));
    await("the thread has run out", () -> fault.get() == null);
    assertRankOneIsNamed("-Xmx");
  }

  @Test
  void theThreadOutlivesAFullHeap() {
    for (int time = 0; time < 2; time++) {
      fault.set(new Fault("isUp", () -> new OutOfMemoryError("Java heap space")));
      await("the thread has checked the port", () -> fault.get() == null);
    }
    assertThat(sums(worlds)).containsOnly(2L);
  }

  private void assertRankOneIsNamed(String remedy) {
    List<WeftException> failures =
        inParallel(
            2, rank -> () -> catchThrowableOfType(WeftException.class, worlds.get(rank)::barrier));
    for (WeftException failure : failures) {
      assertThat(failure).isInstanceOf(GroupAbortedException.class).hasMessageContaining(remedy);
      assertThat(failure.culprits()).containsExactly(1);
    }
    List<Group> next = inParallel(2, rank -> worlds.get(rank)::shrink);
    assertThat(sums(next)).containsOnly(2L);
    next.forEach(Group::close);
  }

  private static List<Long> sums(List<Group> groups) {
    return inParallel(2, rank -> () -> groups.get(rank).allReduce(1L, ReduceOp.SUM));
  }

  private @Nullable Object strike(String method) throws Throwable {
    Fault due = fault.get();
    if (due != null && due.method().equals(method) && fault.compareAndSet(due, null)) {
      throw due.error().get();
    }
    return null;
  }
}
