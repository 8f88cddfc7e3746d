package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Group;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** What each rank found in the file system, which all ranks learn so that they act alike. */
final class RankReports {
  private static final char RESULT = 'r';
  private static final char DAMAGE = 'd';
  private static final char ERROR = 'e';

  /** One rank's work on files. */
  interface Task {
    String run() throws IOException;
  }

  private final Group group;
  private final List<String> reports = new ArrayList<>();

  private RankReports(Group group, String mine) {
    this.group = group;
    group.allGatherBytes(mine.getBytes(UTF_8)).forEach(r -> reports.add(new String(r, UTF_8)));
  }

  /**
   * Runs the task on every rank.
   *
   * @param problem what an error's message starts with
   * @throws CheckpointException if it fails on any rank, for a cause other than a damaged file
   */
  static RankReports gather(Group group, String problem, Task task) {
    String mine;
    try {
      mine = RESULT + task.run();
    } catch (DamagedFileException e) {
      mine = DAMAGE + explain(e);
    } catch (IOException e) {
      mine = ERROR + explain(e);
    }
    RankReports all = new RankReports(group, mine);
    Optional<String> error = all.first(ERROR);
    if (error.isPresent()) {
      String ranks = all.ranksThatSaid(ERROR + error.get());
      throw new CheckpointException(problem + " on " + ranks + ": " + error.get());
    }
    return all;
  }

  /** The first damage that a rank found. */
  Optional<String> damage() {
    return first(DAMAGE);
  }

  /** The tasks' results, which are in rank order if no rank found damage. */
  List<String> results() {
    return reports.stream().filter(r -> r.charAt(0) == RESULT).map(r -> r.substring(1)).toList();
  }

  /** Gives, for example, "ranks 2-3". */
  String ranksWith(String result) {
    return ranksThatSaid(RESULT + result);
  }

  /** The JDK's messages for the commonest causes give only a path. */
  static String explain(Throwable failure) {
    return switch (failure) {
      case AccessDeniedException e -> e.getFile() + ": permission denied";
      case NoSuchFileException e -> e.getFile() + ": no such file or folder";
      case NotDirectoryException e -> e.getFile() + " is not a folder";
      case FileAlreadyExistsException e -> e.getFile() + " is in the way";
      case IOException e when e.getMessage() != null -> e.getMessage();
      default -> failure.toString();
    };
  }

  private Optional<String> first(char kind) {
    return reports.stream().filter(r -> r.charAt(0) == kind).findFirst().map(r -> r.substring(1));
  }

  private String ranksThatSaid(String report) {
    List<Integer> worldRanks = group.worldRanks();
    return RankComparison.name(
        IntStream.range(0, reports.size())
            .filter(rank -> reports.get(rank).equals(report))
            .mapToObj(worldRanks::get)
            .sorted()
            .toList());
  }
}
