package dev.weft.internal.failure;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;

/** One job, one seeded fault, and the survivors' attempt to go on. A broken promise is an error. */
abstract class Trial {
  /** The promises that a trial checks, by how they are broken. */
  enum Breach {
    HANG,
    WRONG_RESULT,
    SECOND_GROUP,
    LEAK,
    INNOCENT_CULPRIT,
    WRONG_ERROR,
    NO_RECOVERY
  }

  /** A promise was broken. */
  static final class Violation extends AssertionError {
    private static final long serialVersionUID = 1L;

    final Breach breach;

    Violation(Breach breach, String details) {
      this(breach, details, null);
    }

    Violation(Breach breach, String details, Throwable cause) {
      super(breach + ": " + details, cause);
      this.breach = breach;
    }
  }

  /**
   * How a trial went.
   *
   * @param noticed whether any call failed
   * @param detectionNanos from the fault until the last rank threw for it
   * @param recovered whether the survivors formed a group that works
   */
  record Outcome(
      Fault fault, String transport, boolean noticed, long detectionNanos, boolean recovered) {}

  final long seed;
  final Random random;
  final Fault fault;
  final int size;

  Trial(long seed) {
    this.seed = seed;
    random = new Random(new SplittableRandom(seed).nextLong());
    fault = Fault.of(seed);
    size = 2 + random.nextInt(4);
  }

  abstract Outcome run(Path traces) throws Exception;

  /** Ends the processes of a trial that hangs, and returns what they were doing. */
  String abandon() {
    return "";
  }

  Map<String, String> commonSettings(int rank, Path traces) {
    Map<String, String> settings = new HashMap<>(Ranks.patientSettings(traces));
    settings.put("WEFT_RANK", Integer.toString(rank));
    settings.put("WEFT_WORLD_SIZE", Integer.toString(size));
    settings.put("WEFT_TOKEN", "chaos-" + seed);
    // Any 100 seeds in a row have every kind of fault, so each kind runs both ways.
    settings.put("WEFT_ENCRYPT", Long.toString(seed / 100 % 2));
    return settings;
  }
}
