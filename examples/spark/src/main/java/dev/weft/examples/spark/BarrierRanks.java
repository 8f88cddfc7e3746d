package dev.weft.examples.spark;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.Weft;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/** Runs a Weft job as a Spark barrier stage, with one rank in each task. Copy it into a job. */
public final class BarrierRanks {
  /** What each rank does. */
  public interface Task extends Serializable {
    String call(Group world) throws Exception;
  }

  private BarrierRanks() {}

  /** Returns the ranks' results in order. The cluster needs a free slot for every rank. */
  public static List<String> run(JavaSparkContext spark, int ranks, Task task) {
    ClassTag<String> strings = ClassTag.apply(String.class);
    return spark
        .parallelize(IntStream.range(0, ranks).boxed().toList(), ranks)
        .rdd()
        .barrier()
        .mapPartitions(new RankFunction(task), false, strings)
        .toJavaRDD()
        .collect();
  }

  private record RankFunction(Task task)
      implements scala.Function1<Iterator<Integer>, Iterator<String>>, Serializable {
    @Override
    public Iterator<String> apply(Iterator<Integer> partition) {
      try (Group world = Weft.init(config(BarrierTaskContext.get()))) {
        return Iterator.single(task.call(world));
      } catch (Exception e) {
        throw new IllegalStateException("a rank failed: " + e.getMessage(), e);
      }
    }
  }

  private static Config config(BarrierTaskContext context) {
    return Config.builder()
        .rank(context.partitionId())
        .worldSize(context.getTaskInfos().length)
        .sideChannel(
            mine ->
                Arrays.stream(context.allGather(Base64.getEncoder().encodeToString(mine)))
                    .map(Base64.getDecoder()::decode)
                    .toList())
        .build();
  }
}
