package dev.weft.train;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.weft.train.CheckpointFolder.Entry;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A checkpoint while it is written. Each rank writes its file and then a receipt, and the first to
 * see all receipts commits. That takes no call on the group, which is busy with training and may
 * change its members meanwhile.
 *
 * @param name the draft's folder, whose name starts with the one that the commit gives it
 */
record CheckpointDraft(CheckpointFolder folder, String name, CheckpointPlan plan) {
  /** A receipt is an empty file, so it appears whole. Its name has a file's length and checksum. */
  static final Pattern RECEIPTS =
      Pattern.compile("(rank-\\d+-of-\\d+\\.safetensors)\\.(\\d{1,18})\\.(\\p{XDigit}{8})\\.done");

  Path path() {
    return folder.path().resolve(name);
  }

  Path target() {
    return folder.resolve(Entry.parse(name.substring(0, name.indexOf('.'))).orElseThrow());
  }

  /** Returns whether this rank has renamed the draft, which is yet to reach the disk. */
  boolean write(int rank, MemorySegment data) throws IOException {
    String name = SafetensorsFile.nameFor(rank, plan.files().size());
    SafetensorsFile file =
        SafetensorsFile.write(path().resolve(name), plan.files().get(rank), data);
    Files.createFile(path().resolve(name + "." + file.bytes() + "." + file.crc32() + ".done"));
    List<Matcher> receipts =
        CheckpointFolder.names(path()).stream()
            .sorted()
            .map(RECEIPTS::matcher)
            .filter(Matcher::matches)
            .toList();
    return receipts.size() == plan.files().size() && commit(receipts);
  }

  private boolean commit(List<Matcher> receipts) throws IOException {
    List<SafetensorsFile> files = new ArrayList<>();
    for (Matcher receipt : receipts) {
      long bytes = Long.parseLong(receipt.group(2));
      List<TensorPiece> pieces = plan.files().get(files.size());
      files.add(new SafetensorsFile(receipt.group(1), bytes, receipt.group(3), pieces));
    }
    var index = new CheckpointIndex(plan.step(), plan.metadata(), plan.tensors(), files);
    try (var out = FileChannel.open(path().resolve(CheckpointIndex.NAME), CREATE_NEW, WRITE)) {
      for (ByteBuffer json = ByteBuffer.wrap(index.toJson()); json.hasRemaining(); ) {
        out.write(json);
      }
      out.force(true);
    } catch (FileAlreadyExistsException e) {
      return false; // Another rank saw all receipts too.
    }
    for (Matcher receipt : receipts) {
      Files.delete(path().resolve(receipt.group()));
    }
    CheckpointFolder.sync(path());
    Files.move(path(), target(), ATOMIC_MOVE);
    return true;
  }
}
