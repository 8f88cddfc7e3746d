package dev.weft.internal.recorder;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import dev.weft.internal.call.Operation;
import dev.weft.internal.config.RecorderSettings;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;
import org.openjdk.jcstress.infra.results.I_Result;

/**
 * Threads race on the slots of one recorder. All samples share it, so its ring laps all the time.
 * Each call has one number in all of its fields, which shows a slot that mixes two calls.
 */
public final class RecorderStress {
  private static final int SLOTS = 64;
  private static final Recorder RECORDER =
      Recorder.start(
          new RecorderSettings(SLOTS, false, Path.of("traces").toAbsolutePath()), 0, 1, "host", 1);
  private static final GroupLog FIRST = register("0");
  private static final GroupLog SECOND = register("1");

  private RecorderStress() {}

  private static GroupLog register(String name) {
    return RECORDER.register(name, "", new int[] {0}, Duration.ofMinutes(1));
  }

  private static long issue(GroupLog log, long number) {
    return log.issue(Operation.BARRIER, number, null, null, -1, -1, number, number, number, true);
  }

  private static boolean holds(@Nullable CallSlot slot, long number) {
    return slot != null
        && slot.collectiveSequence == number
        && slot.inBytes == number
        && slot.outBytes == number
        && slot.createdAt == number
        && slot.startedAt == number
        && (!CallSlot.isFinished(slot.get()) || slot.endedAt == number);
  }

  @JCStressTest
  @Outcome(id = "0", expect = ACCEPTABLE, desc = "Every copy shows one call.")
  @Outcome(expect = FORBIDDEN, desc = "This many copies mix two calls.")
  @State
  public static class SnapshotIsNeverTorn {
    @Actor
    public void write() {
      for (int call = 0; call < 4 * SLOTS; call++) {
        // With one writer, this is the id that the call gets.
        long number = RECORDER.ring.issued();
        FIRST.completed(issue(FIRST, number), number);
      }
    }

    @Actor
    public void dump(I_Result result) {
      int torn = 0;
      for (CallSlot copy : RECORDER.ring.snapshot()) {
        torn += holds(copy, CallSlot.id(copy.get())) ? 0 : 1;
      }
      result.r1 = torn;
    }
  }

  @JCStressTest
  @Outcome(id = "0, 0", expect = ACCEPTABLE, desc = "Every active call kept its slot.")
  @Outcome(expect = FORBIDDEN, desc = "This many active calls were lost or overwritten.")
  @State
  public static class WritersNeverShareASlot {
    @Actor
    public void first(II_Result result) {
      result.r1 = countLostCalls(FIRST, 1);
    }

    @Actor
    public void second(II_Result result) {
      result.r2 = countLostCalls(SECOND, 1000);
    }

    private static int countLostCalls(GroupLog log, long firstNumber) {
      int lost = 0;
      for (long number = firstNumber; number < firstNumber + SLOTS; number++) {
        long id = issue(log, number);
        lost += holds(RECORDER.ring.active(id), number) ? 0 : 1;
        log.completed(id, number);
      }
      return lost;
    }
  }
}
