package dev.weft.cli.dump;

import static dev.weft.cli.dump.ScriptedJob.analyze;
import static dev.weft.cli.dump.ScriptedJob.gist;
import static dev.weft.cli.dump.TorchFiles.HUNG;
import static dev.weft.cli.dump.TorchFiles.HUNG_GIST;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.cli.Cli;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Compressed dumps and archives, made by the programs that people use. */
class PackedDumpsTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"gzip, gz", "bzip2, bz2", "xz, xz", "zstd, zst", "lz4, lz4"})
  void aCompressedDumpIsReadAndATruncatedOneIsNamed(String program, String extension)
      throws IOException {
    assumeTrue(shell("command -v " + program).status() == 0, program + " is not installed");
    HUNG.write(folder, "trace_R.json");
    run("%s -c <trace_2.json >trace_2.json.%s && rm trace_2.json".formatted(program, extension));
    assertThat(gist(analyze(folder))).isEqualTo(HUNG_GIST);

    Path file = truncate(folder.resolve("trace_2.json." + extension));
    assertThat(DumpSet.read(folder, null).notes())
        .singleElement()
        .asString()
        .contains(file.toString(), "truncated");
  }

  @ParameterizedTest
  @ValueSource(strings = {"gnu", "pax", "ustar"})
  void aTarFileIsReadLikeItsFolder(String format) throws IOException {
    HUNG.write(folder, "job/" + "long".repeat(24) + "/nodeH/trace_R");
    Files.write(folder.resolve("job/checkpoint_7.pt"), new byte[200_000]);
    run("tar --format=" + format + " -czf all.tgz job && rm -r job");
    assertThat(gist(analyze(folder))).isEqualTo(HUNG_GIST);
    assertThat(gist(analyze(folder.resolve("all.tgz")))).isEqualTo(HUNG_GIST);
    assertThat(DumpSet.read(folder, null).files()).containsExactly(folder.resolve("all.tgz"));
  }

  @Test
  void anotherHostsArchiveCompletesTheJobUnlessItIsCutShort() throws IOException {
    HUNG.write(folder, "trace_R", 0, 1);
    Path archive = folder.resolve("node1.zip");
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(archive))) {
      for (int rank = 2; rank < 4; rank++) {
        zip.putNextEntry(new ZipEntry("../../trace_" + rank));
        zip.write(HUNG.json(rank).getBytes(UTF_8));
      }
    }
    assertThat(gist(analyze(folder))).isEqualTo(HUNG_GIST);

    truncate(archive);
    assertThatThrownBy(() -> analyze(folder)).hasMessageContainingAll("node1.zip", "copy it again");
    HUNG.write(folder, "trace_R");
    assertThat(DumpSet.read(folder, null).notes()).isEmpty();
  }

  @Test
  void aRankWhoseDumpCannotBeUnpackedIsNotTakenForDead() throws IOException {
    HUNG.write(folder, "trace_R", 0, 2, 3);
    Files.writeString(folder.resolve("checkpoint_5.pth.tar"), "not a tar file");
    assertThat(DumpSet.read(folder, null).dumps()).hasSize(3);
    Files.writeString(folder.resolve("trace_1.7z"), "7z");
    assertThatThrownBy(() -> analyze(folder)).hasMessageContainingAll("trace_1.7z", "unpack it");
  }

  @Test
  void aSmallFileThatUnpacksWithoutEndIsRefused() throws IOException {
    HUNG.write(folder, "trace_R", 0, 2, 3);
    byte[] spaces = gzip(" ".repeat(1 << 20).getBytes(UTF_8));
    try (OutputStream out = Files.newOutputStream(folder.resolve("trace_1.gz"))) {
      out.write(gzip("{\"entries\":".getBytes(UTF_8)));
      for (int i = 0; i < 1_000; i++) {
        out.write(spaces);
      }
    }
    assertThatThrownBy(() -> analyze(folder)).hasMessageContainingAll("trace_1.gz", "512 MiB");
  }

  @ParameterizedTest
  @CsvSource({"4000000001, 512 MiB", "77777777777, 2 GiB"})
  void anArchiveThatAnnouncesTooMuchIsRefusedUnread(String octalSize, String limit)
      throws IOException {
    byte[] tar = Arrays.copyOf("trace_1.json".getBytes(UTF_8), 1 << 17);
    byte[] size = octalSize.getBytes(UTF_8);
    System.arraycopy(size, 0, tar, 124, size.length);
    Files.write(folder.resolve("dumps.tar.gz"), gzip(tar));
    assertThatThrownBy(() -> analyze(folder)).hasMessageContainingAll(limit, "unpack the dumps");
  }

  private static byte[] gzip(byte[] content) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(bytes)) {
      out.write(content);
    }
    return bytes.toByteArray();
  }

  private static Path truncate(Path file) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    return Files.write(file, Arrays.copyOf(bytes, bytes.length / 2));
  }

  private void run(String command) {
    Cli result = shell(command);
    assertThat(result.status()).as(result.err()).isZero();
  }

  private Cli shell(String command) {
    return Cli.finish(new ProcessBuilder("sh", "-c", command).directory(folder.toFile()));
  }
}
