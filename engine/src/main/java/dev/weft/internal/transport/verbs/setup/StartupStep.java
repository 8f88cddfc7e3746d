package dev.weft.internal.transport.verbs.setup;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.transport.verbs.FabricException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Runs a step of the start-up on every rank, so that one rank's error becomes everyone's. */
final class StartupStep {
  private enum Status {
    DONE,
    BAD_INPUT,
    FAILED
  }

  /** Added to a service's name, it names the description that says how the step went. */
  private static final String STATUS = " status";

  /** The body is the step's result if it is done, and otherwise the text of its error. */
  private record Outcome(Status status, MessageDecoder body) {
    static Outcome decode(byte[] message) {
      MessageDecoder in = new MessageDecoder(message);
      return new Outcome(in.getChoice(Status.values()), in);
    }
  }

  private StartupStep() {}

  /** Returns every rank's result, or throws the error of the lowest rank that had one. */
  static List<byte[]> run(ControlChannel control, Supplier<byte[]> step) {
    return results(control, control.allGather(attempt(step)));
  }

  /** Publishes the step's result, and keeps an error for {@link #awaitPublished}. Never blocks. */
  static void publish(ControlChannel control, String service, Supplier<byte[]> step) {
    byte[] outcome =
        attempt(
            () -> {
              control.publish(service, step.get());
              return new byte[0];
            });
    control.publish(service + STATUS, outcome);
  }

  /** Returns once every rank has published, or throws as {@link #run} does. */
  static void awaitPublished(ControlChannel control, String service) {
    control.shareDescriptions();
    List<byte[]> outcomes = new ArrayList<>();
    for (int rank = 0; rank < control.size(); rank++) {
      outcomes.add(control.description(rank, service + STATUS));
    }
    results(control, outcomes);
  }

  private static byte[] attempt(Supplier<byte[]> step) {
    try {
      return begin(Status.DONE).putBytes(step.get()).toBytes();
    } catch (IllegalArgumentException e) {
      return begin(Status.BAD_INPUT).putText(String.valueOf(e.getMessage())).toBytes();
    } catch (FabricException e) {
      return begin(Status.FAILED).putText(e.reason()).toBytes();
    }
  }

  private static MessageEncoder begin(Status status) {
    return new MessageEncoder().putByte(status.ordinal());
  }

  private static List<byte[]> results(ControlChannel control, List<byte[]> outcomes) {
    List<byte[]> results = new ArrayList<>();
    List<Integer> failed = new ArrayList<>();
    for (int rank = 0; rank < outcomes.size(); rank++) {
      Outcome outcome = Outcome.decode(outcomes.get(rank));
      if (outcome.status() == Status.DONE) {
        results.add(outcome.body().getBytes());
      } else {
        failed.add(rank);
      }
    }
    if (failed.isEmpty()) {
      return results;
    }
    int first = failed.getFirst();
    Outcome failure = Outcome.decode(outcomes.get(first));
    String message =
        "RDMA cannot start on rank "
            + first
            + " ("
            + control.hostName(first)
            + "): "
            + failure.body().getText();
    if (failure.status() == Status.BAD_INPUT) {
      throw new IllegalArgumentException(message);
    }
    throw new WeftException(message, failed);
  }
}
