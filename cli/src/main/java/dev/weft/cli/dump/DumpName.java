package dev.weft.cli.dump;

import dev.weft.internal.recorder.dump.DumpFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A file's name in parts.
 *
 * @param folder the way to it from the folder that the user named: empty, or ending in a slash
 * @param stem the name without its ending
 * @param ending the extensions of dumps, compressed files and archives, and the marks of copies
 */
record DumpName(String folder, String stem, String ending) {
  private static final Pattern LAST_ENDING =
      Pattern.compile(
          "(?i)(?:\\.(?:json|pkl|pickle|gz|bz2|xz|zst|lz4|tar|tgz|tbz2?|txz|zip|7z|rar)"
              + "|(?<=\\.json|\\.pkl)\\.\\d| ?\\(\\d+\\)| (?:- )?copy(?: \\d+)?)$");
  private static final Pattern ARCHIVE = Pattern.compile("(?i)\\.(?:tar|tgz|tbz2?|txz|zip|7z|rar)");
  private static final Pattern NUMBER = Pattern.compile("[0-9]+");
  private static final Pattern AFTER_RANK =
      Pattern.compile("(?i)(?<!local|local[_-]|node|node[_-])rank[_=. -]?([0-9]+)");
  private static final Pattern WEFT_JOB = Pattern.compile(DumpFiles.PREFIX + "(\\w+)_rank_\\d");

  /** Where some digits stand in {@link #base()}. */
  record Digits(int start, int end) {}

  /** Takes apart a relative path that has slashes. */
  static DumpName of(String path) {
    int start = path.lastIndexOf('/') + 1;
    int end = path.length();
    Matcher ending = LAST_ENDING.matcher(path);
    while (ending.region(start, end).find()) {
      end = ending.start();
    }
    return new DumpName(path.substring(0, start), path.substring(start, end), path.substring(end));
  }

  String base() {
    return folder + stem;
  }

  String path() {
    return folder + stem + ending;
  }

  boolean isArchive() {
    return !ending.isEmpty() && ARCHIVE.matcher(ending).find();
  }

  /** The job, if Weft named this file. */
  @Nullable String weftJob() {
    Matcher job = WEFT_JOB.matcher(stem);
    return job.find() ? job.group(1) : null;
  }

  /**
   * The numbers that may be the rank, from left to right: the one after the word "rank", or else
   * all in the stem. A name without any, as in {@code rank_3/trace.json}, leaves it to its folder.
   */
  List<Digits> numbers() {
    String base = base();
    List<Digits> own = numbers(base, folder.length(), base.length());
    if (!own.isEmpty() || folder.isEmpty()) {
      return own;
    }
    return numbers(base, folder.lastIndexOf('/', folder.length() - 2) + 1, folder.length());
  }

  private static List<Digits> numbers(String text, int start, int end) {
    Matcher named = AFTER_RANK.matcher(text).region(start, end);
    if (named.find()) {
      return List.of(new Digits(named.start(1), named.end(1)));
    }
    List<Digits> numbers = new ArrayList<>();
    for (Matcher number = NUMBER.matcher(text).region(start, end); number.find(); ) {
      numbers.add(new Digits(number.start(), number.end()));
    }
    return numbers;
  }
}
