package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.testing.LocalRanks;
import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds format 1 to a stored sample, which must never be written anew, and to other readers. */
class CheckpointFormatTest {
  private static final Path STORED = Path.of("src/test/resources/checkpoints/format-1");
  private static final String STEP = "step-000000042";

  /** It follows the manual's description, and shares no code with Weft. */
  private static final String PYTHON_CHECK =
      """
      import sys, zlib

      def atoms(value):
          if isinstance(value, dict):
              value = [list(member) for member in value.items()]
          return b"".join(map(atoms, value)) if isinstance(value, list) else f"{value}\\0".encode()

      for folder in map(pathlib.Path, sys.argv[1:]):
          index = json.loads((folder / "index.json").read_bytes())
          assert index.pop("crc32") == "%08x" % zlib.crc32(atoms(index))
          for file in index["files"]:
              assert file["crc32"] == "%08x" % zlib.crc32((folder / file["name"]).read_bytes())

      for name, tensor in read_checkpoint(sys.argv[1]).items():
          print(ascii(name), tensor.dtype, list(tensor.shape), tensor.tolist())
      large = read_checkpoint(sys.argv[2])
      numbers = torch.arange(1, 300_001)
      print(large["weights"].equal(3 * numbers.int()), large["moments"].equal(-3 * numbers))
      """;

  @TempDir private Path folder;

  @Test
  void theStoredSampleLoads() {
    LocalRanks.of(3)
        .run(
            world -> {
              CheckpointState state = sample(world);
              state.held().values().forEach(held -> held.data().fill((byte) -1));
              try (Checkpoints checkpoints = Checkpoints.in(STORED)) {
                assertThat(checkpoints.load(world, 42, state).metadata())
                    .isEqualTo(Map.of("epoch", "3", "note", "größer\n\"than\" 🧵"));
              }
              sample(world)
                  .held()
                  .forEach(
                      (name, held) ->
                          assertThat(held.data().mismatch(state.held().get(name).data()))
                              .as(name)
                              .isEqualTo(-1));
            });
  }

  @Test
  void aSaveStillWritesTheStoredSample() throws IOException {
    saveSample();
    List<String> names = CheckpointFolder.names(STORED.resolve(STEP));
    assertThat(CheckpointFolder.names(folder.resolve(STEP))).hasSameElementsAs(names);
    for (String name : names) {
      assertThat(folder.resolve(STEP).resolve(name))
          .hasSameBinaryContentAs(STORED.resolve(STEP).resolve(name));
    }
  }

  @Test
  void noFlippedBitOrLostEndOfAnIndexIsMisread() throws IOException {
    CheckpointIndex right = CheckpointIndex.read(STORED.resolve(STEP));
    byte[] json = right.toJson();
    for (int i = 0; i < json.length - 1; i++) {
      byte[] flipped = json.clone();
      flipped[i] ^= (byte) (1 << (i % 8));
      try {
        assertThat(read(flipped)).isEqualTo(right);
      } catch (DamagedFileException e) {
        assertThat(e).hasMessageStartingWith("index.json ");
      }
    }
    for (int length = 0; length < json.length - 1; length += 97) {
      byte[] cut = Arrays.copyOf(json, length);
      assertThatThrownBy(() -> read(cut)).isInstanceOf(DamagedFileException.class);
    }
  }

  @Test
  void anIndexMayBeReformatted() throws IOException {
    CheckpointIndex right = CheckpointIndex.read(STORED.resolve(STEP));
    String json = new String(right.toJson(), UTF_8);
    assertThat(read(("\ufeff" + json.replace("\n", "\r\n\t")).getBytes(UTF_8))).isEqualTo(right);
  }

  @Test
  void aLaterVersionIsRefusedButAChangedDigitIsDamage() throws IOException {
    String json = Files.readString(STORED.resolve(STEP).resolve("index.json"));
    byte[] changed = json.replace("\"version\" : 1", "\"version\" : 3").getBytes(UTF_8);
    assertThatThrownBy(() -> read(changed)).isInstanceOf(DamagedFileException.class);
    byte[] later = "{\"format\": \"weft-checkpoint\", \"version\": 2}".getBytes(UTF_8);
    assertThatThrownBy(() -> read(later))
        .isNotInstanceOf(DamagedFileException.class)
        .hasMessageContainingAll("format version 2", "upgrade Weft");
  }

  @Test
  @Tag("system")
  void theManualsPythonOpensTheFilesWithSafetensors() throws IOException {
    Path cache =
        Path.of(System.getenv().getOrDefault("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache"));
    Path python = cache.resolve("weft/torch/bin/python");
    assumeTrue(
        Files.isExecutable(python) || "1".equals(System.getenv("WEFT_REQUIRE_NATIVE_TESTS")),
        "needs PyTorch and safetensors, as .ci/run installs them");
    saveSample();
    LocalRanks.of(4)
        .run(
            world -> {
              try (Checkpoints checkpoints = Checkpoints.in(folder)) {
                checkpoints.save(world, 43, new NumberedState(world, 300_000).at(3));
              }
            });
    String reader =
        Pattern.compile("(?s)```python\n(.*?)```")
            .matcher(Files.readString(Path.of("../docs/checkpoints.md")))
            .results()
            .findFirst()
            .orElseThrow()
            .group(1);
    ProcessBuilder builder =
        new ProcessBuilder(python.toString(), "-c", reader + PYTHON_CHECK, STEP, "step-000000043");
    assertThat(ChildProcess.run(builder.directory(folder.toFile())).succeeded())
        .isEqualTo(
            """
            'BF16' torch.bfloat16 [2] [1.5, -2.0]
            'BOOL' torch.bool [1] [True]
            'COMPLEX64' torch.complex64 [1] [(1.5-2j)]
            'F16' torch.float16 [2] [1.5, -2.0]
            'F32' torch.float32 [2] [1.5, -2.0]
            'F64' torch.float64 [2] [1.5, -2.0]
            'F8_E4M3' torch.float8_e4m3fn [2] [1.5, -2.0]
            'F8_E5M2' torch.float8_e5m2 [2] [1.5, -2.0]
            'I16' torch.int16 [1] [1]
            'I32' torch.int32 [1] [1]
            'I64' torch.int64 [1] [1]
            'I8' torch.int8 [1] [1]
            'U16' torch.uint16 [1] [1]
            'U32' torch.uint32 [1] [1]
            'U64' torch.uint64 [1] [1]
            'U8' torch.uint8 [1] [1]
            'empty' torch.float32 [0, 3] []
            'momentum' torch.int16 [5] [10, 11, 12, 13, 14]
            'w "\\xe4"/\\U0001f9f5' torch.int32 [2, 3] [[1, 2, 3], [4, 5, 6]]
            True True
            """);
  }

  private CheckpointIndex read(byte[] json) throws IOException {
    Files.write(folder.resolve("index.json"), json);
    return CheckpointIndex.read(folder);
  }

  private void saveSample() {
    LocalRanks.of(2)
        .run(
            world -> {
              try (Checkpoints checkpoints = Checkpoints.in(folder)) {
                checkpoints.save(world, 42, sample(world));
              }
            });
  }

  private static CheckpointState sample(Group group) {
    CheckpointState state = new CheckpointState();
    for (String name : List.of("BOOL", "I8", "U8", "I16", "U16", "I32", "U32", "I64", "U64")) {
      byte[] one = new byte[DType.valueOf(name).byteSize()];
      one[0] = 1;
      state.replicated(name, MemorySegment.ofArray(one), DType.valueOf(name));
    }
    MemorySegment two = MemorySegment.ofArray(new float[] {1.5f, -2});
    for (String name : List.of("F8_E4M3", "F8_E5M2", "F16", "BF16", "F32", "F64")) {
      DType type = DType.valueOf(name);
      MemorySegment converted = MemorySegment.ofArray(new byte[2 * type.byteSize()]);
      DType.convert(two, DType.F32, converted, type);
      state.replicated(name, converted, type);
    }
    int first = 5 * group.rank() / group.size();
    short[] part =
        Arrays.copyOfRange(
            new short[] {10, 11, 12, 13, 14}, first, 5 * (group.rank() + 1) / group.size());
    return state
        .replicated("COMPLEX64", two, DType.COMPLEX64)
        .replicated("empty", MemorySegment.NULL, DType.F32, 0, 3)
        .replicated(
            "w \"ä\"/🧵", MemorySegment.ofArray(new int[] {1, 2, 3, 4, 5, 6}), DType.I32, 2, 3)
        .sharded("momentum", MemorySegment.ofArray(part), DType.I16, first, 5)
        .metadata("note", "größer\n\"than\" 🧵")
        .metadata("epoch", "3");
  }
}
