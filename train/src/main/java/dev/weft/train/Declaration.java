package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Group;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** The state and the settings that one rank has declared, which must be those of the whole job. */
final class Declaration {
  private static final String REMEDY = "declare the same state and settings on every rank";

  private final SortedMap<String, String> facts = new TreeMap<>();
  final long checksum;

  Declaration(ElasticSettings settings, JobState state) {
    facts.putAll(settings.shared());
    facts.putAll(state.description());
    checksum = new Checksum64().of(MemorySegment.ofArray(facts.toString().getBytes(UTF_8)));
  }

  /**
   * Compares each rank with the one that has been in the job longest. A newcomer that differs is
   * refused, and the others must shrink. In a job's first group nobody has a say, and all fail.
   *
   * @return whether all ranks agree
   */
  boolean check(Group group, List<MemberReport> reports) {
    int senior =
        IntStream.range(0, reports.size())
            .boxed()
            .max(Comparator.comparingLong(rank -> reports.get(rank).seniority()))
            .orElseThrow();
    MemberReport reference = reports.get(senior);
    long done = reports.stream().mapToLong(each -> each.committed().step()).max().orElseThrow();
    List<Integer> odd = new ArrayList<>();
    for (int rank = 0; rank < reports.size(); rank++) {
      MemberReport report = reports.get(rank);
      // A run that is over returns at once, and the rank's next one is checked in its turn.
      boolean bothGoOn = Math.min(report.steps(), reference.steps()) > done;
      if (report.declaration() != reference.declaration()
          || (bothGoOn && report.steps() != reference.steps())) {
        odd.add(rank);
      }
    }
    if (odd.isEmpty()) {
      return true;
    }
    SortedMap<String, String> own = new TreeMap<>(facts);
    own.put("the steps of run()", Long.toString(reports.get(group.rank()).steps()));
    List<String> pairs = new ArrayList<>();
    own.forEach((subject, value) -> pairs.addAll(List.of(subject, value)));
    List<byte[]> all = group.allGatherBytes(RankComparison.encode(pairs));
    int shown = odd.contains(group.rank()) ? group.rank() : odd.getFirst();
    List<Integer> names = group.worldRanks();
    String difference =
        difference(
            decode(all.get(shown)), names.get(shown), decode(all.get(senior)), names.get(senior));
    List<Integer> culprits = odd.stream().map(names::get).toList();
    if (reference.seniority() == 0) {
      throw new JobEnd(
          new ReplicaMismatchException(
              "the ranks differ in " + difference + "; " + REMEDY, culprits));
    } else if (odd.contains(group.rank())) {
      throw new JobEnd(
          new ReplicaMismatchException(
              "this rank was refused, since it differs from the job in "
                  + difference
                  + "; "
                  + REMEDY,
              culprits));
    } else if (group.rank() == senior) {
      StepLoop.LOG.log(Level.WARNING, "Weft refused a rank that differs in " + difference);
    }
    return false;
  }

  private static Map<String, String> decode(byte[] bytes) {
    List<String> pairs = RankComparison.decode(bytes);
    Map<String, String> facts = new TreeMap<>();
    for (int i = 0; i < pairs.size(); i += 2) {
      facts.put(pairs.get(i), pairs.get(i + 1));
    }
    return facts;
  }

  private static String difference(
      Map<String, String> odd, int oddRank, Map<String, String> usual, int usualRank) {
    TreeSet<String> subjects = new TreeSet<>(odd.keySet());
    subjects.addAll(usual.keySet());
    for (String subject : subjects) {
      String here = odd.getOrDefault(subject, "none");
      String there = usual.getOrDefault(subject, "none");
      if (!here.equals(there)) {
        return "%s: rank %s has %s, but rank %s has %s"
            .formatted(subject, oddRank, here, usualRank, there);
      }
    }
    return "what it has declared";
  }
}
