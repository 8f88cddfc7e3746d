package dev.weft.internal.failure;

import static dev.weft.internal.failure.ExhaustionPlan.AT_SHRINK;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.Work;
import dev.weft.internal.failure.ExhaustionPlan.Relief;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * The victim of an {@link ExhaustionTrial}. Its process joins one job after another, each given by
 * a line of a seed and settings, and ends when its input does.
 */
final class ExhaustedRank extends RankProgram {
  static final String FIND_LEAKS = "leaks";

  private static final int STEPS_WITHOUT = 8;
  private static final long POLL_NANOS = 500_000;

  private final ExhaustionPlan plan;
  private final Hog hog;
  private int stepsWithout;
  private boolean failed;
  private volatile boolean due;
  private volatile boolean taken;
  private volatile boolean ended;
  private volatile long struck;

  private ExhaustedRank(Group world, long seed, Arena arena) {
    super(world, seed, arena);
    plan = ExhaustionPlan.of(seed);
    hog = new Hog(plan.resource(), plan.rest());
  }

  public static void main(String[] args) {
    try (var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      Hog.lowerLimits();
      rehearse();
      Leaks leaks = new Leaks();
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        String answer = line.equals(FIND_LEAKS) ? leaks.find().toString() : join(line);
        System.out.println(PuppetProcess.ANSWER + answer);
      }
    } catch (IOException | InterruptedException | RuntimeException | Error e) {
      e.printStackTrace(System.out);
    }
    Runtime.getRuntime().halt(0);
  }

  /**
   * Linking takes heap, so the program runs once on groups that do nothing, which leaves Weft's own
   * code cold. The results are right since input and output are one buffer and nobody else adds.
   */
  private static void rehearse() {
    Object idle =
        Proxy.newProxyInstance(
            Group.class.getClassLoader(),
            new Class<?>[] {Group.class, Work.class},
            (self, method, arguments) -> {
              if (method.getReturnType() == int.class) {
                return method.getName().equals("size") ? 1 : 0;
              }
              return method.getReturnType() == long.class ? arguments[0] : self;
            });
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment buffer = Workload.buffer(arena);
      for (int seed = 0; seed < 8; seed++) {
        new RankProgram((Group) idle, 2L * seed, buffer, buffer).run();
      }
    }
  }

  private static String join(String line) throws IOException, InterruptedException {
    String[] words = line.split("\t", -1);
    Map<String, String> settings = new HashMap<>();
    for (int i = 1; i < words.length; i += 2) {
      settings.put(words[i], words[i + 1]);
    }
    Group world = Weft.init(Config.builder().environment(settings).build());
    try (Arena arena = world.newArena()) {
      ExhaustedRank rank = new ExhaustedRank(world, Long.parseLong(words[0]), arena);
      Thread other = Thread.ofPlatform().daemon().name("test-hog").start(rank::runBeside);
      rank.run();
      rank.hog.giveBack();
      rank.ended = true;
      other.join();
      return rank.struck + " " + rank.report().encode();
    }
  }

  /** It stays until the end, since a thread that ends makes room for another. */
  private void runBeside() {
    long nanos = plan.millis() * 1_000_000L;
    boolean timed = plan.relief() == Relief.AFTER_A_WHILE;
    while (!ended) {
      LockSupport.parkNanos(POLL_NANOS);
      if (due && !taken) {
        take();
      } else if (taken && timed && System.nanoTime() - struck > nanos) {
        hog.giveBack();
        timed = false;
      }
    }
  }

  private void strike() {
    if (!plan.concurrent()) {
      take();
    }
    due = true;
  }

  private void take() {
    hog.take();
    struck = System.nanoTime();
    taken = true;
  }

  @Override
  void beforeStep(int step) {
    if (step == plan.step() && !due) {
      strike();
    }
    stepsWithout += taken ? 1 : 0;
  }

  @Override
  boolean wantsMoreSteps() {
    return due && stepsWithout < STEPS_WITHOUT;
  }

  @Override
  void afterError() {
    failed = true;
    if (plan.relief() == Relief.AT_THE_FIRST_ERROR && due) {
      hog.giveBack();
    }
  }

  @Override
  boolean beforeShrink() {
    if (plan.step() == AT_SHRINK && !due) {
      strike();
      return true;
    }
    // A rank that is still short after two groups would fail every further one.
    return !failed || !(plan.leaves() || hasShrunk());
  }
}
