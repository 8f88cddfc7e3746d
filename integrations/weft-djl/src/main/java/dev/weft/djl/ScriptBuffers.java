package dev.weft.djl;

import ai.djl.nn.Block;
import ai.djl.nn.SymbolBlock;
import java.io.DataOutputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Finds TorchScript modules whose forward pass changes a buffer, as batch normalisation does. DJL
 * cannot reach a buffer, so each rank's would go its own way. It can only save the whole module.
 */
final class ScriptBuffers {
  private static final Pattern TENSOR_FILE = Pattern.compile("[^/]*/data/\\d+");

  private ScriptBuffers() {}

  /** Makes a forward pass, and throws if it has changed a tensor inside a module. */
  static <T> T requireUnchangedBy(Block model, Supplier<T> forward) {
    List<Block> modules = new ArrayList<>();
    findModules(model, modules);
    List<List<Long>> before = modules.stream().map(ScriptBuffers::checksums).toList();
    T result = forward.get();
    if (!modules.stream().map(ScriptBuffers::checksums).toList().equals(before)) {
      throw new IllegalArgumentException(
          "A TorchScript module changes its buffers as it trains, as batch normalisation does, and"
              + " DJL cannot reach them to keep them the same on all ranks; trace the module in"
              + " eval mode, or build those layers from DJL's blocks.");
    }
    return result;
  }

  private static void findModules(Block block, List<Block> found) {
    if (block instanceof SymbolBlock) {
      found.add(block);
    }
    block.getChildren().values().forEach(child -> findModules(child, found));
  }

  /** A saved module is a ZIP archive with a file for each tensor. */
  private static List<Long> checksums(Block module) {
    try {
      Path file = Files.createTempFile("weft-module", ".zip");
      try {
        try (OutputStream out = new WithoutHeader(Files.newOutputStream(file))) {
          module.saveParameters(new DataOutputStream(out));
        }
        try (ZipFile archive = new ZipFile(file.toFile())) {
          return archive.stream()
              .filter(entry -> TENSOR_FILE.matcher(entry.getName()).matches())
              .map(ZipEntry::getCrc)
              .toList();
        }
      } finally {
        Files.delete(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(
          "A TorchScript module could not be saved for a check; make room in java.io.tmpdir.", e);
    }
  }

  /** Drops the version and the length that DJL writes before the archive. */
  private static final class WithoutHeader extends FilterOutputStream {
    private int header = Byte.BYTES + Long.BYTES;

    WithoutHeader(OutputStream out) {
      super(out);
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      int dropped = Math.min(header, length);
      header -= dropped;
      out.write(bytes, offset + dropped, length - dropped);
    }
  }
}
