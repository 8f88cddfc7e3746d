package dev.weft.examples.spark;

import dev.weft.examples.djl.Experiment;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** The DJL example as a barrier stage. DJL allows one trainer per JVM, so one task per executor. */
public final class SparkTrain {
  private SparkTrain() {}

  public static void main(String[] args) {
    int ranks = args.length > 0 ? Integer.parseInt(args[0]) : 2;
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("weft-train"))) {
      BarrierRanks.run(
              spark,
              ranks,
              world ->
                  Experiment.train(world, Experiment.DEBIAN_DATA)
                      + ", process "
                      + ProcessHandle.current().pid())
          .forEach(System.out::println);
    }
  }
}
