package dev.weft;

import java.util.List;

/**
 * A caller's own all-gather, such as that of a Spark barrier stage, through which ranks find each
 * other in place of a coordinator. Weft calls it exactly once per {@link Weft#init(Config)}. Unless
 * the ranks are given a token, the messages carry the job's secret, so do not log them.
 */
@FunctionalInterface
public interface SideChannel {
  /**
   * Exchanges one short message with every rank.
   *
   * @param mine this rank's message, of the same length on every rank
   * @return every rank's message, in rank order
   * @throws Exception if the exchange fails, which fails the start-up
   */
  List<byte[]> allGather(byte[] mine) throws Exception;
}
