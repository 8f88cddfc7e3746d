package dev.weft.train;

import dev.weft.Group;
import dev.weft.train.CheckpointFolder.Entry;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Loads one checkpoint on all ranks. Each file has one rank as its reader, which verifies it and
 * broadcasts its replicated pieces, so a shared disk's load does not grow with the ranks.
 */
final class CheckpointLoader {
  private static final int MOST_DIFFERENCES = 8;

  private final Group group;
  private final Entry entry;
  private final Path folder;
  private final CheckpointState state;
  private final String problem;
  private @Nullable CheckpointIndex index;

  CheckpointLoader(Group group, CheckpointFolder parent, Entry entry, CheckpointState state) {
    this.group = group;
    this.entry = entry;
    this.state = state;
    folder = parent.resolve(entry);
    problem = "cannot load the checkpoint " + folder;
  }

  /**
   * Returns the damage, if there is any, and changes no state.
   *
   * @throws CheckpointException if the state does not match, or a file cannot be read
   */
  Optional<String> verify() {
    RankReports indexes = RankReports.gather(group, problem, this::readIndex);
    if (indexes.damage().isPresent()) {
      return indexes.damage();
    } else if (indexes.results().stream().distinct().count() > 1) {
      throw new CheckpointException(
          (problem + ": " + indexes.ranksWith(indexes.results().getFirst()))
              + " found another checkpoint there than the rest; use a folder that all hosts share");
    }
    requireMatch();
    return RankReports.gather(group, problem, this::verifyOwnFiles).damage();
  }

  /** Fills the state from the checkpoint, which has been verified. */
  Checkpoint load(List<String> damaged) {
    RankReports.gather(group, problem, this::readOwnPieces);
    List<SafetensorsFile> files = index().files();
    for (int f = 0; f < files.size(); f++) {
      for (TensorPiece piece : files.get(f).pieces()) {
        HeldTensor held = state.held().get(piece.tensor().name());
        if (held != null && !held.isSharded()) {
          int root = readerOf(f);
          held.forEachPartOf(piece, (data, _) -> group.broadcast(data, root));
        }
      }
    }
    return new Checkpoint(index().step(), folder, index().metadata(), List.copyOf(damaged));
  }

  private CheckpointIndex index() {
    return Objects.requireNonNull(index);
  }

  private int readerOf(int file) {
    return file % group.size();
  }

  private String readIndex() throws IOException {
    CheckpointIndex read = CheckpointIndex.read(folder);
    if (read.step() != entry.step()) {
      throw new DamagedFileException(CheckpointIndex.NAME, "is that of step " + read.step());
    }
    index = read;
    return read.checksum();
  }

  private void requireMatch() {
    List<String> differences = new ArrayList<>();
    Map<String, TensorSpec> saved = new HashMap<>();
    for (TensorSpec tensor : index().tensors()) {
      saved.put(tensor.name(), tensor);
      if (!state.ignoresOthers() && !state.held().containsKey(tensor.name())) {
        differences.add("it has " + tensor + ", which the state lacks");
      }
    }
    for (HeldTensor held : state.held().values()) {
      TensorSpec wanted = held.tensor();
      TensorSpec found = saved.get(wanted.name());
      if (found == null) {
        differences.add("it lacks " + wanted);
      } else if (!fits(found, held)) {
        differences.add(
            "it has " + found + ", and the state as " + wanted.type() + " " + wanted.shape());
      }
    }
    if (!differences.isEmpty()) {
      int shown = Math.min(differences.size(), MOST_DIFFERENCES);
      throw new CheckpointException(
          (problem + ": " + String.join("; ", differences.subList(0, shown)))
              + (shown < differences.size()
                  ? "; and " + (differences.size() - shown) + " more"
                  : "")
              + "; give the state that was saved, or use another folder");
    }
  }

  /** A sharded tensor has no shape but its length. */
  private static boolean fits(TensorSpec found, HeldTensor held) {
    TensorSpec wanted = held.tensor();
    return held.isSharded()
        ? found.type() == wanted.type() && found.elements() == wanted.elements()
        : found.equals(wanted);
  }

  private String verifyOwnFiles() throws IOException {
    List<SafetensorsFile> files = index().files();
    for (int f = 0; f < files.size(); f++) {
      if (readerOf(f) == group.rank()) {
        files.get(f).verify(folder);
      }
    }
    return "";
  }

  private String readOwnPieces() throws IOException {
    List<SafetensorsFile> files = index().files();
    for (int f = 0; f < files.size(); f++) {
      read(files.get(f), readerOf(f) == group.rank());
    }
    return "";
  }

  private void read(SafetensorsFile file, boolean isReader) throws IOException {
    record Range(long position, MemorySegment to) {}
    List<Range> ranges = new ArrayList<>();
    long position = file.dataStart();
    for (TensorPiece piece : file.pieces()) {
      HeldTensor held = state.held().get(piece.tensor().name());
      if (held != null && (held.isSharded() || isReader)) {
        long start = position;
        held.forEachPartOf(piece, (to, offset) -> ranges.add(new Range(start + offset, to)));
      }
      position += piece.bytes();
    }
    if (!ranges.isEmpty()) {
      try (FileChannel in = FileChannel.open(folder.resolve(file.name()))) {
        for (Range range : ranges) {
          SafetensorsFile.read(in, range.position(), range.to());
        }
      }
    }
  }
}
