package dev.weft.internal.rendezvous;

import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.control.TestJobs.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.weft.Config;
import dev.weft.WeftException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.control.TestJobs;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.testing.LocalRanks;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every job has a secret, and nothing shows it. */
class TokenTest {
  private static final String TOKEN = "correct-horse-battery-staple";

  private final ReservedPort port = new ReservedPort();
  @TempDir Path home;
  @TempDir Path otherHome;

  @AfterEach
  void release() {
    port.close();
  }

  @Test
  void ranksThatRaceForTheFileAllGetOnePrivateToken() throws IOException {
    inParallel(8, rank -> () -> ControlPlane.join(settings(rank, 8, home).build()))
        .forEach(ControlPlane::close);
    try (Stream<Path> files = Files.list(home)) {
      assertThat(files).containsExactly(file());
    }
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file())))
        .isEqualTo("rw-------");
    String token = Files.readString(file());
    assertThat(token).matches("[0-9a-f]{48}\n");
    assertForm(settings(0, 2, home), settings(1, 2, otherHome).token(token));
    assertThat(file()).hasContent(token);
    assertThat(otherHome).isEmptyDirectory();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " \t"})
  void aRankFromAnotherHomeIsToldWhyAndTheJobStillForms(String blank) throws IOException {
    Future<ControlPlane> first =
        start(() -> ControlPlane.join(settings(0, 2, home).token(blank).build()));
    WeftException refusal = failure(settings(1, 2, otherHome).token(blank));
    Path theirs = otherHome.resolve(".weft-token");
    assertThat(refusal)
        .hasMessageContainingAll("WEFT_TOKEN differs", theirs.toString(), "copy ~/.weft-token")
        .hasMessageNotContainingAny(
            Files.readString(theirs).strip(), Files.readString(file()).strip(), home.toString());
    try (ControlPlane second = ControlPlane.join(settings(1, 2, home).build());
        ControlPlane zero = result(first)) {
      assertThat(second.jobId()).isEqualTo(zero.jobId());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"%s", "%s\n", "%s\r\n", "\uFEFF%s\r\n\r\n"})
  void aFileCopiedByHandHoldsTheSameToken(String form) throws IOException {
    write(form.replace("%s", TOKEN).getBytes(StandardCharsets.UTF_8), "r--------");
    assertForm(settings(0, 2, home), settings(1, 2, otherHome).token(TOKEN));
  }

  @ParameterizedTest
  @CsvSource({
    "6162, rw-r-----, chmod 600",
    "6162, rw-----w-, chmod 600",
    "'', rw-------, is empty",
    "efbbbf0d0a, rw-------, is empty",
    "fffe61006200, rw-------, UTF-8"
  })
  void anUnusableFileIsExplainedAndLeftAlone(String hex, String mode, String cause)
      throws IOException {
    byte[] content = HexFormat.of().parseHex(hex);
    write(content, mode);
    assertUnusable(home, file().toString(), cause);
    assertThat(file()).hasBinaryContent(content);
  }

  @Test
  void anotherUsersFileIsNotUsed() throws IOException {
    write(TOKEN.getBytes(StandardCharsets.UTF_8), "rw-------");
    giveAway(file());
    assertUnusable(home, "belongs to user", "HOME");
  }

  @Test
  void aHomeThatCannotHoldTheFileIsExplained() throws IOException {
    assertUnusable(home.resolve("none"), "is missing", "HOME");
    assertUnusable(Path.of("?"), "not an absolute path", "HOME");
    Files.createDirectory(file());
    assertUnusable(home, "not a regular file");
    if (Files.isDirectory(Path.of("/proc"))) {
      // Not even root can make a file there.
      assertUnusable(Path.of("/proc"), "cannot be made", "writable");
    }
  }

  @Test
  void aTokenThatTheLocaleDamagedIsRefused() {
    assertThat(failure(settings(0, 2, home).token("\uFFFD\uFFFD"))).hasMessageContaining("ASCII");
  }

  @Test
  void theDoctorSaysWhereTheTokenComesFromAndMakesNoFile() {
    assertThat(describe(alone(home))).contains(file().toString(), "will make");
    assertThat(home).isEmptyDirectory();
    assertThat(describe(alone(home).token(TOKEN))).isEqualTo("from WEFT_TOKEN");
  }

  @Test
  void ranksOfOneJvmNeedNoFile() {
    LocalRanks.of(2).with(config -> config.set("HOME", home.toString())).run(g -> g.barrier());
    assertThat(home).isEmptyDirectory();
  }

  @Test
  void aJobBehindASideChannelTurnsAwayARankWithoutItsSecret() throws Exception {
    List<byte[]> messages = new CopyOnWriteArrayList<>();
    List<ControlPlane> jobs = joinRecorded(Map.of(), messages);
    try {
      assertThat(messages).hasSize(2).allMatch(message -> message.length == 320);
      MessageDecoder in = new MessageDecoder(messages.getFirst());
      assertThat(List.of(in.getInt(), in.getInt()))
          .containsExactly(AuthHandshake.MAGIC, AuthHandshake.VERSION);
      in.getLong();
      in.getInt();
      assertThat(in.getFlag()).isFalse();
      assertThat(in.getText()).matches("[0-9a-f]{48}");
      PeerAddress peerAddress = PeerAddress.decode(in);
      assertThat(
              Outsider.refusal(peerAddress.socket(), TOKEN, new ConnectRequest.ToJoin(1, 2, "", 0)))
          .contains("WEFT_TOKEN differs");
    } finally {
      jobs.forEach(ControlPlane::close);
    }
  }

  @Test
  void aGivenTokenDoesNotEnterTheSideChannel() {
    List<byte[]> messages = new CopyOnWriteArrayList<>();
    joinRecorded(Map.of("WEFT_TOKEN", TOKEN), messages).forEach(ControlPlane::close);
    assertThat(messages)
        .hasSize(2)
        .noneMatch(message -> new String(message, StandardCharsets.ISO_8859_1).contains(TOKEN));
  }

  @Test
  void aTokenOnOnlySomeRanksOfASideChannelIsAnErrorOnAll() {
    List<Config> configs =
        TestJobs.configs(3, rank -> Map.of("WEFT_TOKEN", rank == 1 ? "" : TOKEN));
    assertThat(inParallel(3, rank -> () -> failure(configs.get(rank).toBuilder())))
        .allSatisfy(e -> assertThat(e).hasMessageContainingAll("WEFT_TOKEN", "not on rank 1"));
  }

  @Test
  void noMethodOfTheSettingsShowsTheToken() throws ReflectiveOperationException {
    Config.Builder inherited = Config.builder().environment(Map.of("WEFT_TOKEN", TOKEN));
    Config config = alone(home).token(TOKEN).build();
    for (Object settings : List.of(inherited, inherited.build(), config, config.toBuilder())) {
      assertThat(settings.toString()).doesNotContain(TOKEN);
      for (Method method : settings.getClass().getMethods()) {
        if (method.getParameterCount() == 0 && method.getReturnType() != void.class) {
          assertThat(String.valueOf(method.invoke(settings))).doesNotContain(TOKEN);
        }
      }
    }
    Config copied = settings(0, 2, home).token(TOKEN).build().toBuilder().build();
    assertForm(copied.toBuilder(), settings(1, 2, home).token(TOKEN));
  }

  @Test
  void portFilesThatOthersCouldHaveWrittenAreIgnored() throws IOException {
    PortFile ports = new PortFile(home.toString());
    Path planted = Path.of(ports.pattern().replace("*", "0"));
    try {
      Files.writeString(planted, "1 " + ProcessHandle.current().pid() + "\n");
      Files.setPosixFilePermissions(planted, PosixFilePermissions.fromString("rw-rw-rw-"));
      assertThat(ports.read()).isZero();
      ports.write(4321);
      assertThat(ports.read()).isEqualTo(4321);
      assertThat(Files.getPosixFilePermissions(ports.find().getFirst()))
          .isEqualTo(PosixFilePermissions.fromString("rw-------"));
      ports.delete();
      Files.setPosixFilePermissions(planted, PosixFilePermissions.fromString("rw-------"));
      giveAway(planted);
      assertThat(ports.read()).isZero();
    } finally {
      ports.delete();
      Files.deleteIfExists(planted);
    }
  }

  private Path file() {
    return home.resolve(".weft-token");
  }

  private void write(byte[] content, String mode) throws IOException {
    Files.setPosixFilePermissions(
        Files.write(file(), content), PosixFilePermissions.fromString(mode));
  }

  private static void giveAway(Path file) throws IOException {
    try {
      Files.setAttribute(file, "unix:uid", 54_321);
    } catch (FileSystemException e) {
      abort("only root can give a file to another user");
    }
  }

  private static Config.Builder alone(Path home) {
    return Config.builder().environment(Map.of("HOME", home.toString()));
  }

  private Config.Builder settings(int rank, int size, Path where) {
    return alone(where).coordinator(port.coordinator()).rank(rank).worldSize(size);
  }

  private static WeftException failure(Config.Builder settings) {
    return catchThrowableOfType(
        WeftException.class, () -> ControlPlane.join(settings.build()).close());
  }

  private static void assertForm(Config.Builder... ranks) {
    List<ControlPlane> jobs =
        inParallel(ranks.length, rank -> () -> ControlPlane.join(ranks[rank].build()));
    jobs.forEach(ControlPlane::close);
    assertThat(jobs).allMatch(control -> control.jobId() == jobs.getFirst().jobId());
  }

  private void assertUnusable(Path where, String... words) {
    assertThat(failure(settings(0, 2, where).set("WEFT_JOIN_TIMEOUT", "1s")))
        .hasMessageContainingAll(words)
        .hasMessageContaining("WEFT_TOKEN");
    assertThatThrownBy(() -> describe(alone(where)))
        .hasCauseInstanceOf(IOException.class)
        .hasMessageContainingAll(words);
  }

  private static String describe(Config.Builder settings) {
    try {
      return TokenSource.describe(settings.build());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<ControlPlane> joinRecorded(
      Map<String, String> variables, List<byte[]> messages) {
    List<Config> configs = TestJobs.configs(2, rank -> variables);
    return inParallel(
        2,
        rank ->
            () ->
                ControlPlane.join(
                    configs.get(rank).toBuilder()
                        .sideChannel(
                            mine -> {
                              messages.add(mine);
                              return configs.get(rank).sideChannel().orElseThrow().allGather(mine);
                            })
                        .build()));
  }
}
