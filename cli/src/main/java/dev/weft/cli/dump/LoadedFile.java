package dev.weft.cli.dump;

import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpOrigin;
import java.lang.ref.SoftReference;
import org.jspecify.annotations.Nullable;

/**
 * A file that has been read as a dump. A folder may hold more runs than fit into the heap, so only
 * the outline is sure to be kept.
 */
final class LoadedFile {
  final DumpFile file;
  final @Nullable DumpOrigin origin;
  final CallOutline outline;

  /** Right only for Weft's dumps; see {@link RankNumbers} for PyTorch's. */
  final int statedRank;

  private final SoftReference<Dump> dump;

  LoadedFile(DumpFile file, Dump dump) {
    this.file = file;
    this.origin = dump.origin();
    this.outline = new CallOutline(dump);
    this.statedRank = dump.rank();
    this.dump = new SoftReference<>(dump);
  }

  Dump dump(DumpReader reader) throws BadDumpException {
    Dump kept = dump.get();
    return kept != null ? kept : reader.read(file);
  }

  /** Of two dumps of one rank of one run, the later; or else the one with stacks, or this. */
  LoadedFile later(LoadedFile other) {
    boolean isOtherLater =
        (origin != null && other.origin != null)
            ? other.origin.dumpedAt() > origin.dumpedAt()
            : other.outline.isFurtherThan(outline);
    return isOtherLater ? other : this;
  }
}
