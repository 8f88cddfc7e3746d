package dev.weft.examples.spark;

import dev.weft.Group;
import dev.weft.examples.djl.Experiment;
import dev.weft.spark.SparkRanks;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;

/** The DJL example on Spark. DJL allows one trainer per JVM, so each executor runs one task. */
public final class SparkTrain {
  private SparkTrain() {}

  public static void main(String[] args) {
    int ranks = args.length > 0 ? Integer.parseInt(args[0]) : 2;
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("weft-train"))) {
      // The partitions are empty, since each rank reads its share of the images from the files.
      SparkRanks.of(spark.parallelize(List.of(), ranks))
          .run((world, _) -> train(world))
          .forEach(System.out::println);
    }
  }

  private static String train(Group world) throws Exception {
    int attempt = TaskContext.get().stageAttemptNumber() + 1;
    String where = "attempt " + attempt + ", process " + ProcessHandle.current().pid();
    System.out.println("rank " + world.rank() + " starts: " + where);
    return Experiment.train(world, Experiment.DEBIAN_DATA) + ", " + where;
  }
}
