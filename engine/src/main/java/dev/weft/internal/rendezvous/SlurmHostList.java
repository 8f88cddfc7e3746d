package dev.weft.internal.rendezvous;

import dev.weft.internal.config.JobSettings;
import java.util.ArrayList;
import java.util.List;

/** Expands Slurm's short form of a list of nodes, such as {@code rack[1-2]-gpu[07,09-12],login}. */
final class SlurmHostList {
  private SlurmHostList() {}

  /**
   * The names in the list's order. It is empty if the list is malformed, or longer than any job.
   */
  static List<String> expand(String list) {
    List<String> hosts = new ArrayList<>();
    try {
      // A comma between brackets is followed by a closing bracket before any opening one.
      for (String pattern : list.split(",(?![^\\[]*\\])", -1)) {
        expand("", pattern, hosts);
      }
      return hosts;
    } catch (IllegalArgumentException malformed) {
      return List.of();
    }
  }

  private static void expand(String done, String rest, List<String> hosts) {
    int open = rest.indexOf('[');
    int close = rest.indexOf(']');
    if (open < 0 || close < open) {
      String host = done + rest;
      if (host.isEmpty()
          || !HostNames.isWellFormed(host)
          || hosts.size() == JobSettings.MOST_RANKS) {
        throw new IllegalArgumentException(host);
      }
      hosts.add(host);
      return;
    }
    for (String range : rest.substring(open + 1, close).split(",", -1)) {
      int dash = range.indexOf('-');
      String first = dash < 0 ? range : range.substring(0, dash);
      long last = Long.parseLong(range.substring(dash + 1));
      for (long number = Long.parseLong(first); number <= last; number++) {
        String digits = Long.toString(number);
        String padding = "0".repeat(Math.max(0, first.length() - digits.length()));
        expand(done + rest.substring(0, open) + padding + digits, rest.substring(close + 1), hosts);
      }
    }
  }
}
