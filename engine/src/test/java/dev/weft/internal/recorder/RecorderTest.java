package dev.weft.internal.recorder;

import static java.util.stream.LongStream.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.Operation;
import dev.weft.internal.config.Settings;
import dev.weft.internal.json.Json;
import dev.weft.internal.recorder.dump.RecordedVerdict;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class RecorderTest {
  private static final EventKind<AtomicBoolean> FLAGS =
      new EventKind<>() {
        @Override
        public boolean hasHappened(AtomicBoolean event) {
          return event.get();
        }

        @Override
        public long nanosBetween(AtomicBoolean start, AtomicBoolean end) {
          return 1_234;
        }
      };

  @TempDir Path folder;
  private Recorder recorder;
  private GroupLog log;

  private void start(int entries, String stacks) {
    Map<String, String> variables =
        Map.of(
            "WEFT_TRACE_DIR",
            folder.toString(),
            "WEFT_TRACE_ENTRIES",
            "" + entries,
            "WEFT_TRACE_STACKS",
            stacks);
    recorder = Recorder.start(new Settings(variables).recorder(), 0, 1, "node", 0xabc);
    log = register("0");
  }

  private GroupLog register(String name) {
    return recorder.register(name, "about " + name, new int[] {0}, Duration.ofSeconds(30));
  }

  private static long issue(GroupLog log, long sequence, boolean started) {
    long bytes = 4 * sequence;
    return log.issue(
        Operation.REDUCE,
        sequence,
        DType.F32,
        ReduceOp.MAX,
        0,
        -1,
        bytes,
        bytes,
        sequence,
        started);
  }

  private static void run(GroupLog log, long from, long to) {
    for (long sequence = from; sequence <= to; sequence++) {
      log.completed(issue(log, sequence, true), 2 * sequence);
    }
  }

  /** The entries of a fresh dump. */
  private List<Map<String, Object>> dump(boolean activeOnly) {
    recorder.dump(folder, activeOnly);
    return stored("entries");
  }

  /** The value under these keys in the dump that was written last. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  private <T> T stored(String... keys) {
    Object value = Json.read(folder.resolve("weft_trace_0000000000000abc_rank_0.json"));
    for (String key : keys) {
      value = ((Map<?, ?>) value).get(key);
    }
    return (T) value;
  }

  @AfterEach
  void stop() {
    if (recorder != null) {
      recorder.close();
    }
  }

  @Test
  void aStackStartsAtTheFirstFrameOutsideWeftAndTheJdk() {
    start(10, "1");
    assertThat(log).satisfies(group -> issue(group, 1, true));
    Map<?, ?> innermost = (Map<?, ?>) ((List<?>) dump(false).getFirst().get("frames")).getFirst();
    assertThat((String) innermost.get("name")).startsWith("org.assertj.");
    assertThat(this.<List<Map<String, String>>>stored("weft", "frames").getFirst().get("name"))
        .startsWith("org.junit.");
  }

  @Test
  void keepsTheLatestCallsAndAnyThatStillHangs() {
    start(100, "0");
    long hanging = issue(log, 1, true);
    run(register("1"), 1, 1_000);
    assertThat(dump(false))
        .extracting("record_id")
        .containsExactlyElementsOf(
            Stream.concat(Stream.of(0L), range(901, 1_001).boxed()).toList());
    assertThat(dump(true)).extracting("state").containsExactly("started");

    log.completed(hanging, 7);
    assertThat(dump(true)).isEmpty();
    assertThat(this.<String>stored("pg_status", "0", "last_completed_collective")).isEqualTo("1");
  }

  @Test
  void aQueueLongerThanTheRingKeepsItsHeadAndDrains() {
    start(64, "0");
    long[] ids = range(1, 1_001).map(sequence -> issue(log, sequence, false)).toArray();
    assertThat(dump(true)).hasSize(128).first().extracting("collective_seq_id").isEqualTo(1L);
    for (long id : ids) {
      log.completed(id, 5_000);
    }
    assertThat(dump(true)).isEmpty();
  }

  @Test
  void threadsNeverTearAnEntryOrLeaveOneActive() throws InterruptedException {
    start(64, "0");
    List<Thread> writers = new ArrayList<>();
    for (int i = 1; i <= 4; i++) {
      GroupLog own = register("" + i);
      writers.add(Thread.ofPlatform().name("" + i).start(() -> run(own, 1, 300_000)));
    }
    do {
      for (CallSlot slot : recorder.ring.snapshot()) {
        long sequence = slot.collectiveSequence;
        assertThat(List.of(slot.inBytes, slot.outBytes, slot.createdAt, slot.group.name))
            .isEqualTo(List.of(4 * sequence, 4 * sequence, sequence, slot.thread.getName()));
      }
    } while (writers.stream().anyMatch(Thread::isAlive));
    for (Thread writer : writers) {
      writer.join();
    }
    assertThat(dump(true)).isEmpty();
  }

  @Test
  void aThreadThatIsLappedBeforeItTakesItsSlotLosesNothing() {
    start(64, "0");
    long slow = recorder.ring.nextId();
    run(log, 1, 200);
    CallSlot slot = recorder.ring.claim(slow);
    slot.set(CallSlot.stamp(slow, CallSlot.STARTED));
    assertThat(recorder.ring.active(slow)).isSameAs(slot);
    assertThat(recorder.ring.snapshot()).hasSize(65);
  }

  @Test
  void recordingMakesNoGarbage() {
    start(2_000, "0");
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    run(log, 1, 10_000);
    long before = threads.getCurrentThreadAllocatedBytes();
    run(log, 10_001, 1_010_000);
    // One object for each call would be 16 MB.
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(1_000_000);
  }

  @Test
  void closedGroupsLastOnlyAsLongAsTheirCalls() {
    start(3, "0");
    for (int i = 1; i <= 5_000; i++) {
      try (GroupLog child = register("" + i)) {
        run(child, 1, 1);
      }
    }
    dump(false);
    assertThat(this.<Map<String, ?>>stored("pg_config"))
        .containsOnlyKeys("0", "4998", "4999", "5000");
  }

  @Test
  void attachedEventsGiveStateAndDurationUntilTheCallEnds() {
    start(1, "0");
    AtomicBoolean begin = new AtomicBoolean();
    AtomicBoolean end = new AtomicBoolean();
    long id = issue(log, 1, true);
    log.attach(id, FLAGS, begin, end);
    assertThat(dump(false).getFirst()).containsEntry("state", "scheduled");
    begin.set(true);
    assertThat(dump(false).getFirst()).containsEntry("state", "started");
    end.set(true);
    log.completed(id, 9);
    assertThat(dump(false).getFirst()).containsEntry("duration_ms", 0.001234);

    AtomicBoolean destroyed = new AtomicBoolean();
    id = issue(log, 2, false);
    log.attach(id, FLAGS, destroyed, destroyed);
    log.failed(id, 9);
    destroyed.set(true);
    assertThat(dump(false).getFirst()).doesNotContainKey("duration_ms");
  }

  @Test
  void anEventThatThrowsDoesNotSpoilTheDump() {
    start(1, "0");
    log.attach(issue(log, 1, true), FLAGS, null, null);
    assertThat(dump(false).getFirst()).containsEntry("state", "scheduled");
  }

  @Test
  void aFailureIsDumpedOnceUnlessMoreCallsFollow() {
    start(10, "0");
    assertThat(recorder.dumpOnFailure("first", RecordedVerdict.NONE))
        .contains("weft trace analyze " + folder + " --job 0000000000000abc");
    recorder.dumpOnFailure("echo", RecordedVerdict.NONE);
    assertThat(this.<String>stored("weft", "failure")).isEqualTo("first");
    run(log, 1, 1);
    recorder.dumpOnFailure("second", RecordedVerdict.NONE);
    assertThat(this.<String>stored("weft", "failure")).isEqualTo("second");
  }

  @Test
  void aSignalsDumpOutlastsTheFailureThatFollowsButReplacesNoEarlierOne() {
    start(10, "0");
    recorder.dumpOnFailure("first", new RecordedVerdict("late", "0", List.of(0)));
    recorder.dumpOnSignal();
    assertThat(this.<String>stored("weft", "trigger")).isEqualTo("failure");
    run(log, 1, 1);
    recorder.dumpOnSignal();
    run(log, 2, 2);
    recorder.dumpOnFailure("a peer exited", RecordedVerdict.NONE);
    assertThat(this.<Map<String, Object>>stored("weft"))
        .containsEntry("trigger", "signal")
        .containsEntry("failure_kind", "late")
        .containsEntry("culprits", List.of(0L));
  }

  @Test
  void anUnwritableFolderIsExplainedAndNeverHidesTheFailure() throws IOException {
    folder = Files.createFile(folder.resolve("file"));
    start(10, "0");
    assertThat(recorder.dumpOnFailure("x", RecordedVerdict.NONE))
        .contains("could not write", "in the way", "WEFT_TRACE_DIR");
    assertThatThrownBy(() -> recorder.dump(folder, false))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining(folder.toString());
  }

  @Test
  void badSettingsNameTheirVariable() {
    assertThatThrownBy(() -> start(0, "0")).hasMessageContaining("WEFT_TRACE_ENTRIES");
    assertThatThrownBy(() -> start(1, "maybe")).hasMessageContaining("WEFT_TRACE_STACKS");
  }

  @Test
  void touchingTheRequestFileGivesADump() throws Exception {
    start(10, "0");
    run(log, 1, 3);
    Files.createFile(folder.resolve("weft_dump_request"));
    while (!Files.exists(folder.resolve("weft_trace_0000000000000abc_rank_0.json"))) {
      Thread.sleep(20);
    }
    assertThat(this.<List<?>>stored("entries")).hasSize(3);
  }

  @Test
  void callsAppearInAJfrRecording() throws IOException {
    start(10, "0");
    GroupLog watched = register("watched");
    run(watched, 1, 1);
    Path file = folder.resolve("calls.jfr");
    try (Recording recording = new Recording()) {
      recording.enable("dev.weft.Collective");
      recording.start();
      run(watched, 2, 2);
      watched.failed(issue(watched, 3, true), 0);
      recording.stop();
      recording.dump(file);
    }
    List<RecordedEvent> events =
        RecordingFile.readAllEvents(file).stream()
            .filter(event -> event.hasField("group") && "watched".equals(event.getValue("group")))
            .toList();
    assertThat(events)
        .extracting(e -> e.getString("operation") + e.getLong("sequence") + e.getBoolean("failed"))
        .containsExactlyInAnyOrder("reduce2false", "reduce3true");
  }
}
