package dev.weft.cli.dump;

import dev.weft.internal.recorder.dump.Dump;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The dumps of one job.
 *
 * @param job Weft's id of the job, or what PyTorch's file names begin with
 * @param worldSize the number of ranks, with or without a dump
 * @param isWorldSizeKnown false if it is only inferred from the highest rank seen
 * @param dumps at most one for each rank, ascending
 * @param notes what was unreadable or left out
 * @param files the dumps of every job that was found, whether they were used or not
 * @param damaged the ranks that lived to write a dump, but whose file is of no use
 */
public record DumpSet(
    String job,
    int worldSize,
    boolean isWorldSizeKnown,
    List<Dump> dumps,
    List<String> notes,
    List<Path> files,
    Set<Integer> damaged) {

  /**
   * Reads a folder, with its subfolders and archives, or one archive.
   *
   * @param job which job to read if there are several; null for the newest
   * @throws IllegalArgumentException if the folder holds no readable dump of that job
   */
  public static DumpSet read(Path folder, @Nullable String job) {
    return new FolderReader(folder, job).read();
  }
}
