package dev.weft.spark;

import java.util.Collections;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function;

/**
 * Refuses a JDK that cannot load the engine. Executors are asked in a job of their own, since an
 * old one could not even read the task that holds the user's function.
 */
final class JdkCheck implements Function<Integer, String> {
  private static final long serialVersionUID = 1L;
  private static final int LEAST_JDK = 22;

  private JdkCheck() {}

  static void checkDriver() {
    if (isTooOld()) {
      throw new IllegalStateException(
          complaint("the Spark driver")
              + "; set JAVA_HOME to a newer JDK for spark-submit, or in the driver's image");
    }
  }

  /** Waits for the slots, and then runs a task for each, which Spark spreads over the executors. */
  static void checkExecutors(SparkContext spark, TaskSlots slots) {
    int tasks = slots.awaitEnough();
    List<String> complaints =
        slots.await(
            JavaSparkContext.fromSparkContext(spark)
                .parallelize(Collections.nCopies(tasks, 0), tasks)
                .map(new JdkCheck())
                .collectAsync());
    for (String complaint : complaints) {
      if (!complaint.isEmpty()) {
        throw new IllegalStateException(
            complaint
                + "; install one on every worker, and pass --conf"
                + " spark.executorEnv.JAVA_HOME=FOLDER");
      }
    }
  }

  @Override
  public String call(Integer ignored) {
    SparkEnv executor = SparkEnv.get();
    return isTooOld()
        ? complaint(
            "executor "
                + executor.executorId()
                + " on "
                + executor.blockManager().blockManagerId().host())
        : "";
  }

  private static boolean isTooOld() {
    return Runtime.version().feature() < LEAST_JDK;
  }

  private static String complaint(String who) {
    return "%s runs on JDK %d (%s), but Weft needs JDK %d or newer"
        .formatted(who, Runtime.version().feature(), System.getProperty("java.home"), LEAST_JDK);
  }
}
