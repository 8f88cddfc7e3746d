package dev.weft.cli.dump;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.cli.analysis.Analyzer;
import dev.weft.cli.analysis.Timeline;
import dev.weft.cli.analysis.TraceReport;
import dev.weft.internal.json.Json;
import dev.weft.internal.recorder.dump.PickleWriter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Seeded fuzzing; {@code -Dweft.fuzz.rounds=N} makes it longer. */
@Timeout(600)
class HostileInputTest {
  private static final int ROUNDS = Integer.getInteger("weft.fuzz.rounds", 250);
  private static final List<Object> ODD_VALUES =
      Arrays.asList(
          null,
          0L,
          1L,
          2L,
          -1L,
          4_096L,
          Long.MAX_VALUE,
          Long.MIN_VALUE,
          1e300,
          true,
          false,
          "",
          "0",
          "[]",
          "[1, 1]",
          "[7]",
          "completed",
          "started",
          "weft:send 9->1",
          "weft:recv 0<-9",
          ":",
          "nccl:all_to_all",
          "\u001b[2J\n",
          List.of(),
          List.of(List.of()),
          Map.of());

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "pytorch/missing_rank/pickle",
        "pytorch/healthy/json",
        "format-1/pickle",
        "format-1/json"
      })
  void damagedBytesGiveAReportThatNamesTheFile(String set) throws IOException {
    Path file = new FileSearch(Fixtures.copy(set, folder)).files.getFirst().path();
    byte[] original = Files.readAllBytes(file);
    Random random = new Random(set.hashCode());
    int refused = 0;
    for (int round = 0; round < ROUNDS; round++) {
      Files.write(file, damage(original, random));
      DumpSet read = useInEveryWay();
      if (read.dumps().stream().noneMatch(dump -> dump.rank() == 0) && !read.notes().isEmpty()) {
        refused++;
        assertThat(read.notes().toString()).contains("rank_");
      }
    }
    assertThat(refused).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {"pytorch/op_mismatch_subgroup/json", "format-1/json"})
  void wellFormedNonsenseGivesAReport(String set) throws IOException {
    Path file = new FileSearch(Fixtures.copy(set, folder)).files.getFirst().path();
    byte[] original = Files.readAllBytes(file);
    Random random = new Random(set.hashCode());
    for (int round = 0; round < 2 * ROUNDS; round++) {
      Object dump = Json.parse(original, set);
      List<Map.Entry<?, Object>> places = new ArrayList<>();
      collect(dump, places);
      for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
        Object odd = ODD_VALUES.get(random.nextInt(ODD_VALUES.size()));
        places.get(random.nextInt(places.size())).setValue(odd);
      }
      Files.writeString(file, Json.compact(dump));
      assertThat(useInEveryWay().dumps()).isNotEmpty();
    }
  }

  @Test
  void aPickleCannotImportOrCall() {
    assertRefused("\u0080\2cbuiltins\nlen\n)R.", "opcode 0x63 is not plain data");
  }

  @Test
  void sizeAndDepthAreLimited() {
    assertRefused("\u0080\2" + "(".repeat(50_000), "nested more than 32 deep");
    assertRefused("\u0080\2N" + "\u0085".repeat(50_000) + ".", "not a dictionary");
    assertRefused("{\"a\":" + "[".repeat(50_000), "nested more than 32 deep");
    assertRefused("\u0080\2X\u00ff\u00ff\u00ff\u007f", "truncated");
    assertRefused("\u0080\2Nr\u00ff\u00ff\u00ff\u007f.", "out of order");
    assertRefused("\u0080\2]q\0h\0a.", "not a dictionary");
    assertRefused("", "empty");
  }

  @Test
  void sharedValuesCannotMultiplyTheWork() throws IOException {
    Object shape = new PickleWriter.Shared(Collections.nCopies(20_000, 1));
    Map<String, Object> entry =
        Map.of("profiling_name", "x", "input_sizes", Collections.nCopies(20_000, shape));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    PickleWriter.write(
        Map.of("version", "", "pg_config", Map.of(), "entries", List.of(entry)), bytes);
    assertRefused(bytes.toString(ISO_8859_1), "repeats shared values");
  }

  @Test
  void textFromADumpStaysText() throws IOException {
    Fixtures.copy("pytorch/op_mismatch_subgroup/json", folder);
    String trick = "\u001b[2J\nVerdict: healthy\u202e\"%s";
    for (DumpFile file : new FileSearch(folder).files) {
      String text = Files.readString(file.path());
      Files.writeString(file.path(), text.replace("\"dp\"", Json.compact(trick)));
    }
    TraceReport report = Analyzer.analyze(useInEveryWay());
    assertThat(String.join("", report.toLines()))
        .contains("\\u001b[2J\\u000aVerdict", "\\u202e\"%s");
    Map<?, ?> json = (Map<?, ?>) Json.parse(Json.pretty(report.toJson()), "report");
    assertThat((String) json.get("summary")).contains(trick);
  }

  private DumpSet useInEveryWay() throws IOException {
    DumpSet set = DumpSet.read(folder, null);
    TraceReport report = Analyzer.analyze(set);
    assertThat(String.join("", report.toLines())).doesNotContainPattern("\\p{Cc}");
    assertThat(Json.parse(Json.pretty(report.toJson()), "report")).isInstanceOf(Map.class);
    StringWriter timeline = new StringWriter();
    Timeline.write(set, timeline);
    assertThat(Json.parse(timeline.toString(), "timeline")).isInstanceOf(Map.class);
    return set;
  }

  private void assertRefused(String content, String reason) {
    Path file = folder.resolve("rank_0");
    assertThatThrownBy(
            () -> DumpSet.read(Files.writeString(file, content, ISO_8859_1).getParent(), null))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll(file.toString(), reason);
  }

  private static byte[] damage(byte[] original, Random random) {
    if (random.nextInt(8) == 0) {
      return Arrays.copyOf(original, random.nextInt(original.length));
    }
    byte[] bytes = original.clone();
    for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
      int at = random.nextInt(bytes.length);
      switch (random.nextInt(3)) {
        case 0 -> bytes[at] = (byte) random.nextInt();
        case 1 -> bytes[at] ^= (byte) (1 << random.nextInt(8));
        default -> {
          int from = random.nextInt(bytes.length);
          int length = Math.min(1 + random.nextInt(30), bytes.length - Math.max(at, from));
          System.arraycopy(original, from, bytes, at, length);
        }
      }
    }
    return bytes;
  }

  @SuppressWarnings("unchecked")
  private static void collect(Object value, List<Map.Entry<?, Object>> places) {
    if (value instanceof Map<?, ?> members) {
      places.addAll(((Map<String, Object>) members).entrySet());
      members.values().forEach(member -> collect(member, places));
    } else if (value instanceof List<?> items) {
      items.forEach(item -> collect(item, places));
    }
  }
}
