package dev.weft.internal.group;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.Work;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJ_Result;

/**
 * Two threads race on the call queue of a group of one rank, which all samples share. An all-gather
 * in such a group copies its input to its output.
 */
public final class CallQueueStress {
  private static final Group GROUP = Weft.init(Config.builder().environment(Map.of()).build());

  private CallQueueStress() {}

  private static MemorySegment word(long value) {
    return MemorySegment.ofArray(new long[] {value});
  }

  @JCStressTest
  @Outcome(id = "1, 2", expect = ACCEPTABLE, desc = "Each call ran on its own buffers.")
  @Outcome(expect = FORBIDDEN, desc = "The calls mixed their arguments.")
  @State
  public static class BlockingCallsKeepTheirArguments {
    @Actor
    public void first(JJ_Result result) {
      result.r1 = copy(1);
    }

    @Actor
    public void second(JJ_Result result) {
      result.r2 = copy(2);
    }

    private static long copy(long value) {
      MemorySegment out = word(0);
      GROUP.allGather(word(value), out);
      return out.get(JAVA_LONG, 0);
    }
  }

  @JCStressTest
  @Outcome(id = "1, 2", expect = ACCEPTABLE, desc = "Each thread's calls ran in its order.")
  @Outcome(expect = FORBIDDEN, desc = "A call overtook an earlier one, or missed its output.")
  @State
  public static class CallsRunInTheOrderOfIssue {
    @Actor
    public void queuedThenBlocking(JJ_Result result) {
      MemorySegment middle = word(0);
      MemorySegment out = word(0);
      Work work = GROUP.allGatherAsync(word(1), middle);
      GROUP.allGather(middle, out);
      result.r1 = out.get(JAVA_LONG, 0);
      work.await();
    }

    @Actor
    public void bothQueued(JJ_Result result) {
      MemorySegment middle = word(0);
      MemorySegment out = word(0);
      Work work = GROUP.allGatherAsync(word(2), middle);
      GROUP.allGatherAsync(middle, out).await();
      result.r2 = out.get(JAVA_LONG, 0);
      work.await();
    }
  }
}
