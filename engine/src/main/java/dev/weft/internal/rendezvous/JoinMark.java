package dev.weft.internal.rendezvous;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.weft.internal.config.KnownVariables;
import dev.weft.internal.config.Variables;
import dev.weft.internal.net.EventLoop;
import java.io.File;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A file through which a rank of an elastic job tells {@code weft run} how far it has come. The
 * launcher could not otherwise tell a replacement that works from one that still waits.
 */
public final class JoinMark {
  /** The file's length is the ordinal, so that a state is read whole or not at all. */
  public enum State {
    /** The process has not entered a job, or its program is not elastic. */
    NONE,
    JOINED,
    /** It has closed its groups in good order. */
    LEFT
  }

  private final File file;

  /** Names a file, which the rank makes if it is elastic, in a rank's environment. */
  public JoinMark(Map<String, String> environment) {
    String name = "weft-" + Long.toHexString(ThreadLocalRandom.current().nextLong()) + ".joined";
    file = new File(System.getProperty("java.io.tmpdir"), name).getAbsoluteFile();
    environment.put(KnownVariables.JOIN_MARK, file.getPath());
  }

  /** For the rank. It does nothing under any other launcher. */
  public static void write(Variables variables, State state) {
    String name = variables.text(KnownVariables.JOIN_MARK);
    try {
      if (name != null) {
        Files.write(
            new File(name).toPath(),
            new byte[state.ordinal()],
            CREATE,
            WRITE,
            TRUNCATE_EXISTING,
            NOFOLLOW_LINKS);
      }
    } catch (IOException e) {
      EventLoop.log(Level.WARNING, "Weft cannot tell its launcher that this rank has joined: " + e);
    }
  }

  public State read() {
    return !file.exists()
        ? State.NONE
        : file.length() < State.LEFT.ordinal() ? State.JOINED : State.LEFT;
  }

  /** The launcher deletes this file when the rank has ended. */
  public String path() {
    return file.getPath();
  }
}
