package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.weft.cli.launch.AgentProtocol.Assignment;
import dev.weft.cli.launch.AgentProtocol.Ready;
import dev.weft.cli.launch.HostList.Allotment;
import dev.weft.internal.rendezvous.JoinMark;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** The connection to one host's {@link HostAgent}: through ssh, or to a child on this host. */
final class HostSession {
  /** The exit status of ssh when it has itself failed. */
  static final int SSH_FAILED = 255;

  private static final int INPUT_BYTES = 1 << 16;

  private final Allotment allotment;
  private final Assignment assignment;
  private final LineSink err;
  private final Consumer<Event> events;
  private final ProcessTree tree;
  private final BlockingQueue<String> orders = new LinkedBlockingQueue<>();
  private final Semaphore inputTaken = new Semaphore(0);

  sealed interface Event {}

  record Prepared(HostSession host, Ready ready) implements Event {}

  record RankExited(HostSession host, int rank, int status, JoinMark.Standing standing)
      implements Event {}

  record RankRestarted(int rank) implements Event {}

  /** A host's last event, which comes after all of its output. */
  record Closed(HostSession host, int status) implements Event {}

  record WriteFailed(Throwable cause) implements Event {}

  HostSession(Allotment allotment, Assignment assignment, LineSink err, Consumer<Event> events)
      throws IOException {
    this.allotment = allotment;
    this.assignment = assignment;
    this.err = err;
    this.events = events;
    ProcessBuilder builder =
        new ProcessBuilder(
            allotment.local()
                ? List.of("/bin/sh", "-c", AgentScript.READER)
                : ssh(allotment.host(), assignment.silence()));
    UserLocale.restore(builder);
    // To ask for a password, ssh must keep the terminal.
    tree =
        allotment.local()
            ? ProcessTree.start(builder, "")
            : ProcessTree.startInThisGroup(builder, "");
  }

  private static List<String> ssh(HostEntry host, Duration silence) {
    // Ctrl-C must not end ssh, which has yet to carry the order to stop and the ranks' last output.
    List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", "trap '' INT; exec \"$@\""));
    long seconds = Math.clamp(silence.toSeconds(), 4, 86_400);
    command.addAll(List.of("weft-ssh", "ssh", "-T", "-o", "ConnectTimeout=" + seconds));
    command.addAll(List.of("-o", "ServerAliveInterval=" + seconds / 4));
    command.addAll(List.of("-o", "ServerAliveCountMax=3"));
    if (host.port() != 0) {
      command.addAll(List.of("-p", Integer.toString(host.port())));
    }
    command.addAll(List.of("--", host.destination(), "exec sh -c '" + AgentScript.READER + "'"));
    return command;
  }

  /** Sends the {@link AgentScript}, and passes the host's output on from then on. */
  void open(String script, LineSink out, BooleanSupplier signalled) {
    Process process = tree.process();
    Consumer<Throwable> lost = cause -> events.accept(new WriteFailed(cause));
    List<LinePump> pumps =
        List.of(
            new LinePump(process.getInputStream(), out, "", false, new Sorter(false), lost),
            new LinePump(process.getErrorStream(), err, "", true, new Sorter(true), lost));
    pumps.forEach(LinePump::start);
    orders.add(script);
    Daemons.start("weft-orders", this::sendOrders);
    Daemons.start(
        "weft-host",
        () -> {
          int status = process.waitFor();
          for (LinePump pump : pumps) {
            pump.drain(signalled);
          }
          events.accept(new Closed(this, status));
        });
  }

  Allotment allotment() {
    return allotment;
  }

  String name() {
    return allotment.host().name();
  }

  ProcessTree tree() {
    return tree;
  }

  /** Never blocks, whatever has become of the connection. */
  void order(String order) {
    orders.add(order);
  }

  /** Passes a stream on to rank 0, no faster than that rank reads it. */
  void forward(InputStream in) throws InterruptedException {
    byte[] chunk = new byte[INPUT_BYTES];
    try {
      for (int length = in.read(chunk); length > 0; length = in.read(chunk)) {
        byte[] bytes = Arrays.copyOf(chunk, length);
        order(AgentProtocol.INPUT + " " + Base64.getEncoder().encodeToString(bytes));
        inputTaken.acquire();
      }
    } catch (IOException e) {
      // Input that cannot be read, as under nohup, has ended.
    }
    endInput();
  }

  void endInput() {
    order(AgentProtocol.INPUT + " ");
  }

  private void sendOrders() throws InterruptedException {
    long pause = Math.clamp(assignment.silence().toMillis() / 8, 1, 5_000);
    try (OutputStream agent = tree.process().getOutputStream()) {
      while (tree.process().isAlive()) {
        String order = orders.poll(pause, TimeUnit.MILLISECONDS);
        String line = Objects.requireNonNullElse(order, AgentProtocol.ALIVE) + "\n";
        agent.write(line.getBytes(US_ASCII));
        agent.flush();
      }
    } catch (IOException e) {
      // The process has ended, and its exit status says why.
    }
  }

  /**
   * Takes the agent's reports out of a stream. What comes before the first is from ssh, the login
   * scripts or the agent's own checks, so it goes to stderr under the host's name.
   */
  private final class Sorter implements LinePump.Interceptor {
    private final boolean hasReports;
    private boolean ready;

    Sorter(boolean hasReports) {
      this.hasReports = hasReports;
    }

    @Override
    public boolean takes(byte[] line) throws IOException {
      if (ready && !hasReports) {
        return false;
      }
      String text = new String(line, ISO_8859_1);
      int marker = text.indexOf(assignment.marker() + " ");
      boolean isReport = marker >= 0 && text.endsWith("\n");
      if (ready && !isReport) {
        return false;
      }
      String other = (isReport ? text.substring(0, marker) : text).replaceFirst("[\r\n]+$", "");
      if (!other.isEmpty()) {
        err.write(this, ("[" + name() + "] " + other + "\n").getBytes(ISO_8859_1));
      }
      ready |= isReport;
      if (isReport && hasReports) {
        receive(text.substring(marker).strip().split(" ", -1));
      }
      return true;
    }

    private void receive(String[] report) {
      HostSession host = HostSession.this;
      switch (report[1]) {
        case AgentProtocol.READY -> events.accept(new Prepared(host, Ready.decode(report[2])));
        case AgentProtocol.EXIT ->
            events.accept(
                new RankExited(
                    host,
                    Integer.parseInt(report[2]),
                    Integer.parseInt(report[3]),
                    JoinMark.Standing.decode(report[4])));
        case AgentProtocol.RESTARTED ->
            events.accept(new RankRestarted(Integer.parseInt(report[2])));
        case AgentProtocol.MORE -> inputTaken.release();
        default -> throw new IllegalStateException(name() + " runs another release of Weft");
      }
    }
  }
}
