package dev.weft.internal.failure;

import java.util.Random;
import java.util.SplittableRandom;

/**
 * How a victim runs out of a resource. Its process and the trial both work this out from the seed.
 *
 * @param rest the bytes, threads or descriptors that are left
 * @param step before which step it happens, or {@link #AT_SHRINK}
 * @param concurrent whether another thread takes the resource, while the calls go on
 * @param millis how long it lasts, if it ends {@link Relief#AFTER_A_WHILE}
 * @param leaves whether the victim closes its group after an error, instead of shrinking it
 */
record ExhaustionPlan(
    Fault resource,
    int rest,
    int step,
    boolean concurrent,
    Relief relief,
    int millis,
    boolean leaves) {
  static final int AT_SHRINK = -1;

  /** When the resource comes back. */
  enum Relief {
    AFTER_A_WHILE,
    AT_THE_FIRST_ERROR,
    AFTER_CLOSE
  }

  static ExhaustionPlan of(long seed) {
    Random random = new Random(new SplittableRandom(~seed).nextLong());
    Fault resource = Fault.of(seed);
    int some =
        switch (resource) {
          case HEAP -> (int) Math.pow(2, random.nextDouble(4, 18));
          case THREADS -> 1;
          default -> 1 + random.nextInt(4);
        };
    return new ExhaustionPlan(
        resource,
        random.nextInt(resource == Fault.HEAP ? 4 : 2) == 0 ? 0 : some,
        random.nextInt(5) - 1,
        random.nextInt(3) == 0,
        Relief.values()[random.nextInt(3)],
        random.nextInt(500),
        random.nextInt(3) == 0);
  }
}
