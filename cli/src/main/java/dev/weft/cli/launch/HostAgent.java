package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.weft.cli.launch.AgentProtocol.Assignment;
import dev.weft.cli.launch.AgentProtocol.Ready;
import dev.weft.cli.launch.FailurePolicy.Decision;
import dev.weft.internal.config.PortRange;
import dev.weft.internal.config.Settings;
import dev.weft.internal.rendezvous.JoinMark;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * Runs one host's ranks for a {@link ClusterLauncher}, which decides what their exits mean. It ends
 * them when that launcher says so, is gone, or falls silent.
 */
final class HostAgent implements Launcher.ExitPolicy {
  /** Stands in the orders for their end. */
  private static final String GONE = "gone";

  private static final Set<String> LAST_ORDERS =
      Set.of(AgentProtocol.STOP, AgentProtocol.LEAVE, GONE);

  private final Assignment assignment;
  private final LineSink out = new LineSink(new FileOutputStream(FileDescriptor.out), this);
  private final LineSink err = new LineSink(new FileOutputStream(FileDescriptor.err), this);
  private final BlockingQueue<String> orders = new LinkedBlockingQueue<>();
  private final BlockingQueue<byte[]> input = new LinkedBlockingQueue<>();
  private final BlockingQueue<Decision> decisions = new LinkedBlockingQueue<>();
  private final FailureLimits limits;
  private volatile boolean stopped;

  HostAgent(Assignment assignment, FailureLimits limits) {
    this.assignment = assignment;
    this.limits = limits;
  }

  void run(List<String> command, boolean bind, boolean tagOutput)
      throws IOException, InterruptedException {
    Daemons.start("weft-orders", this::readOrders);
    PortRange range = new Settings(System.getenv()).address().ports();
    try (CoordinatorPort port = CoordinatorPort.onAllInterfaces(range)) {
      String ready = AgentProtocol.READY + " " + ready(port).encode();
      report(out, ready);
      report(err, ready);
      String order = nextOrder();
      if (!order.startsWith(AgentProtocol.START)) {
        return;
      }
      String[] parts = order.split(" ", 3);
      Set<String> wanted = Set.of(parts[1].split(",", -1));
      Placement placement = new Placement(assignment.firstRank(), assignment.worldSize(), parts[2]);
      LaunchSpec job =
          new LaunchSpec(command, assignment.ranks(), placement, bind, tagOutput, limits);
      Launcher launcher = new Launcher(job, out, err);
      Daemons.start("weft-agent", () -> obey(launcher));
      launcher.run(
          this,
          rank -> wanted.contains(Integer.toString(rank)),
          stdin -> Daemons.start("weft-input", () -> feed(stdin)));
    }
  }

  private static Ready ready(CoordinatorPort port) {
    // The client's address and port, and then the server's.
    String[] ssh = System.getenv().getOrDefault("SSH_CONNECTION", "").split(" ", -1);
    return ssh.length == 4
        ? new Ready(port.number(), ssh[0], ssh[2])
        : new Ready(port.number(), "", "");
  }

  private void readOrders() {
    try (BufferedReader in = new BufferedReader(new InputStreamReader(System.in, US_ASCII))) {
      for (String order = in.readLine(); order != null; order = in.readLine()) {
        orders.add(order);
      }
    } catch (IOException e) {
      // A broken connection means the same as a closed one.
    } finally {
      orders.add(GONE);
    }
  }

  private String nextOrder() throws InterruptedException {
    String order = AgentProtocol.ALIVE;
    while (order.equals(AgentProtocol.ALIVE)) {
      long limit = assignment.silence().toMillis();
      order = Objects.requireNonNullElse(orders.poll(limit, TimeUnit.MILLISECONDS), GONE);
    }
    return order;
  }

  private void obey(Launcher launcher) throws InterruptedException {
    String order = nextOrder();
    for (; !LAST_ORDERS.contains(order); order = nextOrder()) {
      if (order.startsWith(AgentProtocol.INPUT)) {
        input.add(Base64.getDecoder().decode(argument(order)));
      } else if (order.startsWith(AgentProtocol.DECISION)) {
        decisions.add(Decision.valueOf(argument(order)));
      } else if (order.equals(AgentProtocol.DISMISS)) {
        launcher.dismissWaiting();
      }
    }
    stopped = true;
    decisions.add(Decision.GO_ON);
    if (order.equals(GONE)) {
      launcher.abandon();
    } else {
      launcher.endRanks(order.equals(AgentProtocol.LEAVE));
    }
  }

  /** It has its own thread, so that a rank that does not read cannot hold the orders up. */
  private void feed(OutputStream stdin) throws InterruptedException {
    try (stdin) {
      for (byte[] bytes = input.take(); bytes.length > 0; bytes = input.take()) {
        stdin.write(bytes);
        stdin.flush();
        report(err, AgentProtocol.MORE);
      }
    } catch (IOException e) {
      // Rank 0 has closed its stdin, and wants no more.
    }
  }

  @Override
  public Decision decide(int rank, int status, JoinMark.Standing standing)
      throws InterruptedException {
    report(err, AgentProtocol.EXIT + " " + rank + " " + status + " " + standing.encode());
    return limits.restarts() > 0 && status != 0 && !stopped ? decisions.take() : Decision.GO_ON;
  }

  @Override
  public void restarted(int rank) {
    report(err, AgentProtocol.RESTARTED + " " + rank);
  }

  private void report(LineSink sink, String report) {
    try {
      sink.write(this, (assignment.marker() + " " + report + "\n").getBytes(US_ASCII));
    } catch (IOException e) {
      orders.add(GONE);
    }
  }

  private static String argument(String order) {
    return order.substring(order.indexOf(' ') + 1);
  }
}
