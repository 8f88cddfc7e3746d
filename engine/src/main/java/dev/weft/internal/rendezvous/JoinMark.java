package dev.weft.internal.rendezvous;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.weft.internal.config.KnownVariables;
import dev.weft.internal.config.Variables;
import dev.weft.internal.net.EventLoop;
import java.io.File;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A file through which a rank of an elastic job tells {@code weft run} how far it has come. The
 * launcher could not otherwise tell a replacement that works from one that still waits.
 */
public final class JoinMark {
  /** Whether a process is in an elastic job. */
  public enum State {
    /** The process has not entered a job, or its program is not elastic. */
    NONE,
    JOINED,
    /** It has closed its groups in good order. */
    LEFT
  }

  /**
   * A rank's state, and the last group of the whole job that it was in.
   *
   * @param ranks the ranks that launchers gave that group's members
   */
  public record Standing(State state, GroupPosition group, Set<Integer> ranks) {
    public static final Standing NONE = new Standing(State.NONE, GroupPosition.NONE, Set.of());

    /** One word. Its last comma ends it, so that a single write replaces a longer one too. */
    public String encode() {
      BitSet bits = new BitSet();
      ranks.forEach(bits::set);
      String hex = HexFormat.of().formatHex(bits.toByteArray());
      return state.ordinal() + "," + group.epoch() + "," + group.size() + "," + hex + ",";
    }

    public static Standing decode(String text) {
      String[] parts = text.split(",", -1);
      return parts.length < 5
          ? NONE
          : new Standing(
              State.values()[Integer.parseInt(parts[0])],
              new GroupPosition(Long.parseLong(parts[1]), Integer.parseInt(parts[2])),
              Set.copyOf(
                  BitSet.valueOf(HexFormat.of().parseHex(parts[3])).stream().boxed().toList()));
    }
  }

  private final File file;

  /** Names a file, which the rank makes if it is elastic, in a rank's environment. */
  public JoinMark(Map<String, String> environment) {
    String name = "weft-" + Long.toHexString(ThreadLocalRandom.current().nextLong()) + ".joined";
    file = new File(System.getProperty("java.io.tmpdir"), name).getAbsoluteFile();
    environment.put(KnownVariables.JOIN_MARK, file.getPath());
  }

  /** For the rank. It does nothing under any other launcher. */
  public static void write(Variables variables, Standing standing) {
    String name = variables.text(KnownVariables.JOIN_MARK);
    try {
      if (name != null) {
        Files.writeString(
            new File(name).toPath(), standing.encode(), CREATE, WRITE, NOFOLLOW_LINKS);
      }
    } catch (IOException e) {
      EventLoop.log(
          Level.WARNING, "Weft cannot tell its launcher how far this rank has come: " + e);
    }
  }

  public Standing read() {
    try {
      return Standing.decode(Files.readString(file.toPath()));
    } catch (IOException notWritten) {
      return Standing.NONE;
    }
  }

  /** The launcher deletes this file when the rank has ended. */
  public String path() {
    return file.getPath();
  }
}
