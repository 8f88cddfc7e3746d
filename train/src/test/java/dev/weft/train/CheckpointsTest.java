package dev.weft.train;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.testing.LocalRanks;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckpointsTest {
  private static final int SMALL = 10;

  /** Its replicated tensor is large enough to be cut. */
  private static final int LARGE = 300_007;

  @TempDir private Path folder;

  @Test
  void writtenAtFourRanksItLoadsAtThreeAndFive() throws IOException {
    LocalRanks.of(4)
        .run(
            world -> {
              NumberedState numbers = new NumberedState(world, LARGE);
              try (Checkpoints checkpoints = Checkpoints.in(folder)) {
                assertThat(checkpoints.load(world, numbers.state)).isEmpty();
                numbers.state.metadata("note \"é\"\n🧵", "from rank " + world.rank() + " 🧵");
                checkpoints.save(world, 7, numbers.at(7));
                numbers.at(8);
              }
            });
    assertThat(names(folder)).containsExactly("step-000000007");
    Path saved = folder.resolve("step-000000007");
    assertThat(names(saved)).hasSize(5);
    for (int rank = 0; rank < 4; rank++) {
      long bytes = Files.size(saved.resolve(SafetensorsFile.nameFor(rank, 4)));
      assertThat(bytes).as("a quarter").isBetween(3L * LARGE, 3L * LARGE + 512);
    }
    for (int ranks : new int[] {1, 3, 5}) {
      assertThat(load(ranks, LARGE))
          .isEqualTo(
              new Checkpoint(7, saved, Map.of("note \"é\"\n🧵", "from rank 0 🧵"), List.of()));
    }
  }

  @Test
  void anOptimizersStateLoadsWithOtherRanksAndBuckets() {
    for (int ranks : new int[] {4, 3, 5}) {
      LocalRanks.of(ranks)
          .run(
              world -> {
                var model = GradientBuckets.builder(world).add("a", 7, 9).add("b", 2).add("c", 40);
                try (ShardedOptimizer optimizer = model.bucketBytes(50L * ranks).buildSharded();
                    Checkpoints checkpoints = Checkpoints.in(folder)) {
                  float[] expected = new float[(int) optimizer.stateSize()];
                  for (Shard shard : optimizer.shards()) {
                    for (int i = 0; i < shard.size(); i++) {
                      expected[(int) shard.stateOffset() + i] =
                          100f * shard.parameter() + (int) shard.offset() + i;
                    }
                  }
                  float[] momentum = ranks == 4 ? expected : new float[expected.length];
                  CheckpointState state =
                      new CheckpointState()
                          .sharded("momentum", optimizer, MemorySegment.ofArray(momentum));
                  if (ranks == 4) {
                    checkpoints.save(world, 1, state);
                  } else {
                    checkpoints.load(world, 1, state);
                    assertThat(momentum).isEqualTo(expected);
                  }
                }
              });
    }
  }

  @Test
  void aLoadMayDivideTensorsInAnyWayAndLeaveSomeOut() {
    LocalRanks.of(2)
        .run(
            world -> {
              boolean first = world.rank() == 0;
              int[] mine = first ? new int[] {0, 1, 5} : new int[] {2, 3, 4, 6};
              long[] ranges = first ? new long[] {0, 2, 3, 3, 5, 6} : new long[] {2, 5, 6, 7};
              int[] whole = new int[7];
              int[] some = new int[4];
              try (Checkpoints checkpoints = Checkpoints.in(folder)) {
                checkpoints.save(
                    world,
                    0,
                    new CheckpointState()
                        .sharded("x", MemorySegment.ofArray(mine), DType.I32, ranges, 7)
                        .sharded("empty", MemorySegment.NULL, DType.F32, 0, 0));
                checkpoints.load(
                    world,
                    new CheckpointState()
                        .replicated("x", MemorySegment.ofArray(whole), DType.I32)
                        .ignoreOthers());
                checkpoints.load(
                    world,
                    new CheckpointState()
                        .sharded(
                            "x", MemorySegment.ofArray(some), DType.I32, new long[] {1, 3, 4, 6}, 7)
                        .ignoreOthers());
              }
              assertThat(whole).containsExactly(0, 1, 2, 3, 4, 5, 6);
              assertThat(some).containsExactly(1, 2, 4, 5);
            });
  }

  @Test
  void eachKindOfDamageIsNamedOnAllRanksAndTheCheckpointBeforeIsUsed() throws IOException {
    save(3, 9, 1, 2, 3, 4, 5, 6, 7);
    Path flipped = step(7).resolve(SafetensorsFile.nameFor(2, 3));
    byte[] bytes = Files.readAllBytes(flipped);
    bytes[bytes.length - 1] ^= 1;
    Files.write(flipped, bytes);
    Files.write(step(6).resolve(SafetensorsFile.nameFor(1, 3)), new byte[5]);
    Files.delete(step(5).resolve(SafetensorsFile.nameFor(0, 3)));
    Files.delete(step(4).resolve("index.json"));
    Path renamed = step(3).resolve("index.json");
    Files.writeString(renamed, Files.readString(renamed).replace("weights", "weighty"));
    Files.write(step(2).resolve("index.json"), new byte[100]);

    Checkpoint loaded = load(2, SMALL);
    assertThat(loaded.step()).isEqualTo(1);
    assertThat(String.join("\n", loaded.damaged()))
        .matches(
            """
            step-000000007 is damaged: rank-00002-of-00003.safetensors does not match its checksum
            step-000000006 is damaged: rank-00001-of-00003.safetensors has 5 bytes instead of \\d+
            step-000000005 is damaged: rank-00000-of-00003.safetensors is missing
            step-000000004 is damaged: index.json is missing
            step-000000003 is damaged: index.json does not match its checksum
            step-000000002 is damaged: index.json is not valid JSON.*""");
    save(2, 1, 2);
    assertThat(load(3, SMALL).step()).isEqualTo(2);
    assertThat(names(folder)).filteredOn(name -> name.endsWith(".damaged")).hasSize(6);
  }

  @Test
  void withEveryCheckpointDamagedTheJobDoesNotStartFromNothing() throws IOException {
    save(2, 3, 1);
    Files.delete(step(1).resolve(SafetensorsFile.nameFor(1, 2)));
    LocalRanks.of(2)
        .run(
            world -> {
              NumberedState numbers = new NumberedState(world, SMALL);
              try (Checkpoints checkpoints = Checkpoints.in(folder)) {
                for (int again = 0; again < 2; again++) {
                  refused(
                      () -> checkpoints.load(world, numbers.at(5)), "step-000000001 is damaged");
                  numbers.requireAt(5);
                }
              }
            });
  }

  @Test
  void stateThatDoesNotMatchIsRefusedByName() {
    save(2, 3, 1);
    LocalRanks.of(2)
        .run(
            world -> {
              int[] weights = new int[SMALL];
              CheckpointState other =
                  new CheckpointState()
                      .replicated("weights", MemorySegment.ofArray(weights), DType.I32, 2, 5)
                      .replicated("flags", MemorySegment.ofArray(new byte[3]), DType.I8)
                      .replicated("bias", MemorySegment.ofArray(new float[1]), DType.F32);
              try (Checkpoints checkpoints = Checkpoints.in(folder)) {
                refused(
                    () -> checkpoints.load(world, other),
                    "it has 'moments' as I64 [10], which the state lacks",
                    "it lacks 'bias' as F32 [1]",
                    "it has 'flags' as U8 [3], and the state as I8 [3]",
                    "it has 'weights' as I32 [10], and the state as I32 [2, 5]");
                assertThat(weights).containsOnly(0);
                refused(() -> checkpoints.load(world, 2, other), "no checkpoint of step 2", "[1]");
              }
            });
  }

  @Test
  void ranksThatDisagreeWriteNothing() throws IOException {
    LocalRanks.of(3)
        .run(
            world -> {
              MemorySegment two = MemorySegment.ofArray(new float[2]);
              int rank = world.rank();
              try (Checkpoints checkpoints = Checkpoints.in(folder)) {
                CheckpointState named =
                    new CheckpointState().replicated(rank == 2 ? "b" : "a", two, DType.F32);
                refused(() -> checkpoints.save(world, 1, named), "rank 2 has 'b' as F32 [2]");
                refused(
                    () -> checkpoints.save(world, rank / 2, new CheckpointState()),
                    "rank 2 has a save of step 1");
                var gap = new CheckpointState().sharded("m", two, DType.F32, 2L * rank, 7);
                refused(() -> checkpoints.save(world, 1, gap), "element 6 of 'm' is in no part");
                var twice = new CheckpointState().sharded("m", two, DType.F32, rank, 4);
                refused(
                    () -> checkpoints.save(world, 1, twice), "element 1 of 'm' is in two parts");
              }
            });
    assertThat(names(folder)).isEmpty();
  }

  @Test
  void pruningKeepsTheNewestAndEveryForeignFile(@TempDir Path elsewhere) throws IOException {
    save(2, 9, 1, 2, 3);
    Path note = Files.writeString(step(2).resolve("notes.txt"), "mine");
    Path moved = Files.move(step(1), elsewhere.resolve("first"));
    Files.createSymbolicLink(step(1), moved);
    Files.move(step(3), folder.resolve("best"));
    Path foreign = Files.createDirectory(step(4));
    Files.writeString(foreign.resolve("index.json"), "{}");
    Files.writeString(step(7), "a file");
    save(2, 2, 5, 6, 7, 7);

    List<String> names = names(folder);
    String withNote = names.get(2);
    assertThat(withNote).matches("step-000000002\\.\\p{XDigit}{16}\\.removed");
    assertThat(names(folder.resolve(withNote))).containsExactly(note.getFileName().toString());
    assertThat(names)
        .containsExactly(
            "best",
            "step-000000001",
            withNote,
            "step-000000004",
            "step-000000006",
            "step-000000007",
            "step-000000007-2");
    assertThat(names(moved)).hasSize(3);
    assertThat(names(folder.resolve("best"))).hasSize(3);
    assertThat(foreign.resolve("index.json")).hasContent("{}");
    assertThat(load(1, SMALL).folder()).hasFileName("step-000000007-2");
  }

  @Test
  void aRunThatStartsAnewCannotDisplaceAnothersCheckpoints() {
    save(2, 1, 100);
    refused(() -> save(2, 1, 10), "has the later checkpoint step-000000100");
    assertThat(Checkpoints.in(folder).steps()).containsExactly(100L);
  }

  @Test
  void ranksThatShareNoFolderAreToldSo() throws IOException {
    save(2, 1, 1);
    LocalRanks.of(3)
        .run(
            world -> {
              CheckpointState state = new NumberedState(world, SMALL).state;
              boolean apart = world.rank() == 0;
              try (Checkpoints fresh = Checkpoints.in(folder.resolve(apart ? "a" : "b"));
                  Checkpoints used = Checkpoints.in(apart ? folder.resolve("a") : folder)) {
                refused(() -> fresh.load(world, state), "ranks 1-2 cannot see", "all hosts share");
                refused(() -> fresh.save(world, 1, state), "ranks 1-2 cannot see");
                refused(() -> used.load(world, state), "rank 0 cannot see step-000000001");
              }
            });
    assertThat(names(folder.resolve("a"))).isEmpty();
    assertThat(Checkpoints.in(folder).steps()).containsExactly(1L);
  }

  @Test
  void aFileInPlaceOfTheFolderIsNamed() throws IOException {
    Path file = Files.writeString(folder.resolve("file"), "mine");
    LocalRanks.of(2)
        .run(
            world -> {
              try (Checkpoints checkpoints = Checkpoints.in(file)) {
                refused(() -> checkpoints.load(world, new CheckpointState()), "is not a folder");
                refused(() -> checkpoints.save(world, 0, new CheckpointState()), "is not a folder");
              }
            });
  }

  /** The rank that leaves has all the data, so it is the one that commits. */
  @Test
  void aSaveThatWasCompletedByARankThatHasLeftIsNoFailure() {
    LocalRanks.of(3)
        .run(
            world -> {
              boolean leaves = world.rank() == 0;
              MemorySegment part = MemorySegment.ofArray(new byte[leaves ? 8 << 20 : 0]);
              var state = new CheckpointState().sharded("x", part, DType.U8, 0, 8 << 20);
              try (Checkpoints checkpoints = Checkpoints.in(folder)) {
                checkpoints.save(world, 1, state);
                world.barrier();
                if (!leaves) {
                  try (Group rest = world.shrink()) {
                    checkpoints.await(rest);
                    assertThat(checkpoints.load(rest, state).orElseThrow().step()).isEqualTo(1);
                  }
                }
              }
            });
  }

  @Test
  void badArgumentsAreRefusedBeforeAnythingIsSent() {
    MemorySegment six = MemorySegment.ofArray(new float[6]);
    CheckpointState state = new CheckpointState().replicated("a", six, DType.F32);
    Map<String, ThrowingCallable> calls =
        Map.of(
            "already has a tensor 'a'", () -> state.replicated("a", six, DType.F32),
            "takes 32 bytes", () -> state.replicated("b", six, DType.F32, 2, 4),
            "negative or too large", () -> state.replicated("b", six, DType.F32, -2, -3),
            "no whole number of F32", () -> state.replicated("b", six.asSlice(1), DType.F32),
            "cannot be named", () -> state.replicated("a[0:3]", six, DType.F32),
            "surrogate", () -> state.replicated("\ud800", six, DType.F32),
            "does not lie within", () -> state.sharded("b", six, DType.F32, 1, 6),
            "have 5 elements", () -> state.sharded("b", six, DType.F32, new long[] {0, 5}, 6),
            "at most 1024", () -> state.metadata("k".repeat(1025), ""),
            "at least 1 checkpoint", () -> Checkpoints.in(folder, 0));
    calls.forEach(
        (text, call) ->
            assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(text));
    LocalRanks.of(1)
        .run(
            world -> {
              Checkpoints checkpoints = Checkpoints.in(folder);
              var readOnly = new CheckpointState().replicated("a", six.asReadOnly(), DType.F32);
              checkpoints.save(world, 0, readOnly);
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> checkpoints.load(world, readOnly))
                  .withMessageContaining("'a' is read-only");
              try (Arena arena = Arena.ofConfined()) {
                state.replicated("gone", arena.allocate(JAVA_FLOAT), DType.F32);
              }
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> checkpoints.save(world, 1, state))
                  .withMessageContaining("'gone' is closed");
              checkpoints.close();
              assertThatIllegalStateException().isThrownBy(() -> checkpoints.await(world));
            });
  }

  private void save(int ranks, int keep, long... steps) {
    LocalRanks.of(ranks)
        .run(
            world -> {
              NumberedState numbers = new NumberedState(world, SMALL);
              try (Checkpoints checkpoints = Checkpoints.in(folder, keep)) {
                LongStream.of(steps).forEach(s -> checkpoints.save(world, s, numbers.at(s)));
                checkpoints.await(world);
              }
            });
  }

  /** Checks that all ranks get the same checkpoint, with the right state. */
  private Checkpoint load(int ranks, int elements) {
    List<Checkpoint> all =
        LocalRanks.of(ranks)
            .call(
                world -> {
                  NumberedState numbers = new NumberedState(world, elements);
                  try (Checkpoints checkpoints = Checkpoints.in(folder)) {
                    Checkpoint loaded = checkpoints.load(world, numbers.state).orElseThrow();
                    numbers.requireAt(loaded.step());
                    return loaded;
                  }
                });
    assertThat(all).containsOnly(all.getFirst());
    return all.getFirst();
  }

  private Path step(int step) {
    return folder.resolve("step-00000000" + step);
  }

  private static List<String> names(Path folder) throws IOException {
    return CheckpointFolder.names(folder).stream().sorted().toList();
  }

  private static void refused(ThrowingCallable call, String... texts) {
    assertThatExceptionOfType(CheckpointException.class)
        .isThrownBy(call)
        .withMessageContainingAll(texts);
  }
}
