package dev.weft.spark;

import dev.weft.Group;
import java.io.Serializable;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * What one rank does with its partition. A Java lambda or a Scala function literal will do.
 *
 * @param <T> the type of the rows
 * @param <R> the type of the result, which Spark must be able to serialize
 */
@FunctionalInterface
public interface RankFunction<T, R extends @Nullable Object> extends Serializable {
  /**
   * Runs one rank. After a failure on any rank, it runs again on all of them.
   *
   * @param world the group of all ranks, which is closed afterwards
   * @param rows the partition whose number is this rank
   * @return the rank's result
   * @throws Exception to fail this attempt on every rank
   */
  R call(Group world, Iterator<T> rows) throws Exception;
}
