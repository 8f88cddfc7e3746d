package dev.weft.cli.launch;

import java.time.Duration;

/**
 * What a command with {@code --hosts} and its agents say to each other. An agent is the same
 * command on one of the hosts, with the option {@link #OPTION} added.
 *
 * <p>Orders are lines on the agent's stdin. Reports are lines on its stderr, among the output of
 * its ranks, from which a random marker sets them apart.
 */
final class AgentProtocol {
  static final String OPTION = "--as-agent";

  /**
   * An order to start ranks, with their world ranks, such as 2,3, and the coordinator's address.
   */
  static final String START = "start";

  /** An order with bytes for rank 0's stdin, in Base64. None means the end of the input. */
  static final String INPUT = "input";

  /** An order that only shows that the command is still there. */
  static final String ALIVE = "alive";

  /** An order that answers the report of a failed rank with a {@link FailurePolicy.Decision}. */
  static final String DECISION = "decision";

  /** An order to end the ranks that still wait to join, since the job has finished. */
  static final String DISMISS = "dismiss";

  /** An order to end the ranks. */
  static final String STOP = "stop";

  /** The same, except that the members of an elastic job have the time to finish their step. */
  static final String LEAVE = "leave";

  /** A report of {@link Ready}. It also goes to stdout, to mark where the ranks' output begins. */
  static final String READY = "ready";

  /** A report that rank 0 has taken the last input. */
  static final String MORE = "more";

  /** A report of a rank, its exit status, and how far it had come in an elastic job. */
  static final String EXIT = "exit";

  /** A report of a rank that has been started again. */
  static final String RESTARTED = "restarted";

  private AgentProtocol() {}

  /**
   * The value of {@link #OPTION}.
   *
   * @param marker what each report starts with
   * @param silence how long the agent goes on without an order
   */
  record Assignment(String marker, int firstRank, int ranks, int worldSize, Duration silence) {
    String encode() {
      return marker + "," + firstRank + "," + ranks + "," + worldSize + "," + silence.toMillis();
    }

    static Assignment decode(String text) {
      if (!text.matches("[\\w-]+(,\\d{1,9}){3},\\d{1,18}")) {
        throw new IllegalArgumentException(
            OPTION + " is \"" + text + "\"; install the same release of Weft on every host");
      }
      String[] parts = text.split(",", -1);
      return new Assignment(
          parts[0],
          Integer.parseInt(parts[1]),
          Integer.parseInt(parts[2]),
          Integer.parseInt(parts[3]),
          Duration.ofMillis(Long.parseLong(parts[4])));
    }
  }

  /**
   * An agent can start its ranks.
   *
   * @param port a port that it has reserved for the coordinator
   * @param client the address from which ssh came, or empty
   * @param server the address at which ssh reached the host, or empty
   */
  record Ready(int port, String client, String server) {
    String encode() {
      return port + "," + client + "," + server;
    }

    static Ready decode(String text) {
      String[] parts = text.split(",", -1);
      return new Ready(Integer.parseInt(parts[0]), parts[1], parts[2]);
    }
  }
}
