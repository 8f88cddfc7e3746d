package dev.weft.cli.launch;

import dev.weft.internal.config.JobSettings;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Reads {@code --hosts}, and deals a job's ranks to its hosts. */
final class HostList {
  private HostList() {}

  /**
   * The ranks that one host gets.
   *
   * @param local whether it is the command's own host, which needs no ssh
   */
  record Allotment(HostEntry host, boolean local, int firstRank, int ranks) {}

  static List<HostEntry> parse(String list) {
    List<HostEntry> hosts = new ArrayList<>();
    for (String item : list.split(",", -1)) {
      try {
        hosts.add(HostEntry.parse(item.strip()));
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(
            ("--hosts is \"" + list + "\", in which " + e.getMessage())
                + "; give [USER@]HOST[:SLOTS] with commas between them, as in a,b or a:4,b:4",
            e);
      }
    }
    return hosts;
  }

  /**
   * Fills the hosts' slots in order, and then gives one more rank in turn to each host that may
   * have it. A host's ranks are consecutive, and a host that gets none is left out.
   *
   * @param wanted the number of ranks, or null for one in each slot
   */
  static List<Allotment> deal(
      List<HostEntry> mentions, @Nullable Integer wanted, Predicate<HostEntry> isLocal) {
    // This host's names count as one, or two launchers would bind ranks to the same cores.
    String here = "";
    Map<String, HostEntry> merged = new LinkedHashMap<>();
    for (HostEntry mention : mentions) {
      merged.merge(isLocal.test(mention) ? here : mention.identity(), mention, HostEntry::plus);
    }
    List<HostEntry> hosts = List.copyOf(merged.values());
    int[] counts = counts(hosts, total(hosts, wanted));
    List<Allotment> allotments = new ArrayList<>();
    int first = 0;
    for (int i = 0; i < counts.length; i++) {
      if (counts[i] > 0) {
        HostEntry host = hosts.get(i);
        allotments.add(new Allotment(host, host.equals(merged.get(here)), first, counts[i]));
        first += counts[i];
      }
    }
    return allotments;
  }

  private static int total(List<HostEntry> hosts, @Nullable Integer wanted) {
    long room = hosts.stream().mapToLong(HostEntry::mostRanks).sum();
    long most = Math.min(room, JobSettings.MOST_RANKS);
    if (wanted != null && most > 0 && (wanted < 1 || wanted > most)) {
      throw new IllegalArgumentException(
          ("-np is " + wanted + "; give the number of ranks on all hosts together, from 1 to ")
              + (most + ", or give the hosts more slots"));
    }
    long total = wanted != null ? wanted : hosts.stream().mapToLong(HostEntry::slots).sum();
    if (total < 1 || total > most) {
      throw new IllegalArgumentException(
          ("the hosts have " + (most == 0 ? 0 : total) + " slots; give them from 1 to ")
              + (JobSettings.MOST_RANKS + " in all"));
    }
    return (int) total;
  }

  private static int[] counts(List<HostEntry> hosts, int total) {
    int[] counts = new int[hosts.size()];
    int left = total;
    for (int i = 0; i < counts.length; i++) {
      counts[i] = Math.min(left, hosts.get(i).slots());
      left -= counts[i];
    }
    for (int i = 0; left > 0; i = (i + 1) % counts.length) {
      if (counts[i] < hosts.get(i).mostRanks()) {
        counts[i]++;
        left--;
      }
    }
    return counts;
  }
}
