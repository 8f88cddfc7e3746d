package dev.weft.internal.group;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.ControlGroups;
import dev.weft.internal.os.ControlGroups.CpuQuota;
import dev.weft.internal.os.Proc;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The processors that a rank may use. A rank cannot tell alone whether it shares them, so the
 * allowances of a machine's ranks are judged together.
 *
 * @param cores a hexadecimal mask of the cores that it may run on
 * @param quotas the limits on its CPU time
 */
record CpuAllowance(String cores, List<CpuQuota> quotas) {
  private static final long MICROSECONDS_OF_ONE_CORE = 1_000_000;

  static CpuAllowance ofThisProcess() {
    String cores = Proc.allowedCores();
    if (cores.isEmpty()) {
      int count = Runtime.getRuntime().availableProcessors();
      cores = BigInteger.ONE.shiftLeft(count).subtract(BigInteger.ONE).toString(16);
    }
    return new CpuAllowance(cores, new ControlGroups("").cpuQuotas());
  }

  static CpuAllowance read(MessageDecoder in) {
    String cores = in.getText();
    List<CpuQuota> quotas = new ArrayList<>();
    for (int left = in.getCount(); left > 0; left--) {
      quotas.add(new CpuQuota(in.getText(), in.getLong()));
    }
    return new CpuAllowance(cores, quotas);
  }

  MessageEncoder write(MessageEncoder out) {
    out.putText(cores).putInt(quotas.size());
    for (CpuQuota quota : quotas) {
      out.putText(quota.group()).putLong(quota.microseconds());
    }
    return out;
  }

  /** Whether these ranks of one machine outnumber the cores that they may run on. */
  static boolean lackCores(List<CpuAllowance> ranks) {
    return ranks.size() > countCores(ranks);
  }

  static boolean haveTwoCoresEach(List<CpuAllowance> ranks) {
    return 2 * ranks.size() <= countCores(ranks);
  }

  private static int countCores(List<CpuAllowance> ranks) {
    BigInteger cores = BigInteger.ZERO;
    for (CpuAllowance rank : ranks) {
      cores = cores.or(new BigInteger(rank.cores(), 16));
    }
    return cores.bitCount();
  }

  /** Whether some quota gives less than a core's time to each of these ranks that is under it. */
  static boolean lackTime(List<CpuAllowance> ranks) {
    Map<String, Long> needs = new HashMap<>();
    for (CpuAllowance rank : ranks) {
      for (CpuQuota quota : rank.quotas()) {
        long need = needs.getOrDefault(quota.group(), 0L) + MICROSECONDS_OF_ONE_CORE;
        if (need > quota.microseconds()) {
          return true;
        }
        needs.put(quota.group(), need);
      }
    }
    return false;
  }
}
