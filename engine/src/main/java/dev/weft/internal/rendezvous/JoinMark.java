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
import java.util.HexFormat;
import java.util.Map;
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
   * A rank's state, and the last group of the whole job that it was in. An epoch only ever loses
   * members, so two ranks with the same epoch and size were in a group together.
   */
  public record Standing(State state, long epoch, int size) {
    public static final Standing NONE = new Standing(State.NONE, 0, 0);

    public boolean sharesGroupWith(Standing other) {
      return size > 0 && size == other.size && epoch == other.epoch;
    }

    /** Of one length, so that a single write replaces all of it. */
    public String encode() {
      return state.ordinal() + HexFormat.of().toHexDigits(epoch) + HexFormat.of().toHexDigits(size);
    }

    public static Standing decode(String text) {
      return text.length() != NONE.encode().length()
          ? NONE
          : new Standing(
              State.values()[text.charAt(0) - '0'],
              HexFormat.fromHexDigitsToLong(text, 1, 17),
              HexFormat.fromHexDigits(text, 17, 25));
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
