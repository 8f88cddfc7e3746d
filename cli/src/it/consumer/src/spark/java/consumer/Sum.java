package consumer;

import dev.weft.ReduceOp;
import dev.weft.spark.SparkRanks;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Sums two partitions, without Spark SQL. */
public final class Sum {
  private Sum() {}

  public static void main(String[] args) {
    SparkConf conf =
        new SparkConf().set("spark.driver.host", "127.0.0.1").set("spark.ui.enabled", "false");
    try (JavaSparkContext spark = new JavaSparkContext("local[2]", "sum", conf)) {
      SparkRanks.of(spark.parallelize(List.of(1.0, 2.0), 2))
          .run(
              (world, rows) ->
                  "rank " + world.rank() + ": " + world.allReduce(rows.next(), ReduceOp.SUM))
          .forEach(System.out::println);
    }
  }
}
