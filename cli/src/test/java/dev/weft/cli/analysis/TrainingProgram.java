package dev.weft.cli.analysis;

import dev.weft.cli.analysis.NcclRecorder.Team;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** The calls of a random training job with tensor, data and pipeline parallelism. */
final class TrainingProgram {
  /** How the stages of a pipeline pass activations and gradients on. */
  enum Schedule {
    BLOCKING,
    ASYNCHRONOUS,
    ONE_FORWARD_ONE_BACKWARD_IN_BATCHES,
    /** Each stage has two parts of the model, so asynchronous messages go round in a ring. */
    INTERLEAVED
  }

  record Message(boolean sends, int peer) {}

  sealed interface Instruction {}

  /** A collective if it has no messages. The device goes on at once if it is asynchronous. */
  record Call(Team team, String operation, List<Message> messages, boolean isBatch, boolean isAsync)
      implements Instruction {}

  /** The device waits for the asynchronous call at this place in the program. */
  record Join(int place) implements Instruction {}

  /** The host waits for its device, as when it reads a result. */
  record Synchronize() implements Instruction {}

  final int size;

  /** Whether groups are named by a hash of their members, and not by a counter. */
  final boolean hashesNames;

  final List<Team> teams = new ArrayList<>();
  final List<List<Instruction>> byRank = new ArrayList<>();

  private final int tensor;
  private final int data;
  private final int stages;
  private final int microBatches;
  private final Schedule schedule;
  private final boolean overlapsGradients;
  private final boolean hasExperts;
  private final boolean overlapsExperts;
  private final boolean synchronizesInLayers;
  private final int loggingRank;

  TrainingProgram(Random random) {
    tensor = 1 << random.nextInt(3);
    stages = 1 + random.nextInt(4);
    data = (tensor * stages == 1 ? 2 : 1) + random.nextInt(3);
    size = tensor * data * stages;
    schedule = Schedule.values()[random.nextInt(stages == 1 ? 3 : 4)];
    microBatches =
        schedule == Schedule.INTERLEAVED ? stages * (1 + random.nextInt(2)) : 1 + random.nextInt(4);
    overlapsGradients = random.nextBoolean();
    hasExperts = random.nextBoolean();
    overlapsExperts = random.nextBoolean();
    synchronizesInLayers = random.nextBoolean();
    loggingRank = random.nextBoolean() ? random.nextInt(size) : -1;
    hashesNames = random.nextInt(6) == 0;
    addTeam("default_pg", IntStream.range(0, size));
    int stride = tensor * data;
    // Only the outer stages are in these, so the ids of later groups differ between ranks.
    for (int first = 0; first < stride && stages > 1; first++) {
      addTeam("embedding", IntStream.of(first, first + (stages - 1) * stride));
    }
    addTeams("data", tensor, data);
    addTeams("tensor", 1, tensor);
    addTeams("pipeline", stride, stages);
    addTeams("expert", 1, stride);
    int steps = schedule == Schedule.INTERLEAVED ? 1 : 2 + random.nextInt(2);
    for (int rank = 0; rank < size; rank++) {
      Writer writer = new Writer(rank);
      writer.collective("default_pg", "all_reduce_barrier");
      IntStream.range(0, steps).forEach(_ -> writer.step());
      byRank.add(writer.code);
    }
  }

  @Override
  public String toString() {
    return "tensor %s, data %s, stages %s, %s".formatted(tensor, data, stages, schedule);
  }

  private void addTeams(String description, int stride, int count) {
    for (int rank = 0; rank < size; rank++) {
      int first = rank;
      if (rank / stride % count == 0) {
        addTeam(description, IntStream.range(0, count).map(i -> first + i * stride));
      }
    }
  }

  private void addTeam(String description, IntStream ranks) {
    int number = teams.size();
    String name =
        hashesNames && number > 0
            ? Long.toHexString(number * 0x9e3779b97f4a7c15L)
            : Integer.toString(number);
    teams.add(new Team(name, description, ranks.boxed().toList()));
  }

  private final class Writer {
    final List<Instruction> code = new ArrayList<>();
    final List<Integer> pending = new ArrayList<>();
    final int rank;
    final int stage;
    final List<Message> receiveForward;
    final List<Message> sendForward;
    final List<Message> receiveBackward;
    final List<Message> sendBackward;

    Writer(int rank) {
      this.rank = rank;
      int stride = tensor * data;
      stage = rank / stride;
      boolean isLast = stage == stages - 1;
      receiveForward = stage == 0 ? List.of() : List.of(new Message(false, rank - stride));
      sendBackward = stage == 0 ? List.of() : List.of(new Message(true, rank - stride));
      sendForward = isLast ? List.of() : List.of(new Message(true, rank + stride));
      receiveBackward = isLast ? List.of() : List.of(new Message(false, rank + stride));
    }

    void step() {
      collective("tensor", "broadcast");
      if (schedule == Schedule.ONE_FORWARD_ONE_BACKWARD_IN_BATCHES) {
        alternate();
      } else if (schedule == Schedule.INTERLEAVED) {
        interleave();
      } else {
        pass(receiveForward, sendForward);
        pass(receiveBackward, sendBackward);
      }
      add("data", "_reduce_scatter_base", List.of(), overlapsGradients);
      collective("tensor", "all_reduce");
      pending.forEach(place -> code.add(new Join(place)));
      pending.clear();
      collective("embedding", "all_reduce");
      collective("pipeline", "all_reduce");
      collective("default_pg", "all_reduce");
      if (rank == loggingRank) {
        code.add(new Synchronize());
      }
    }

    /** With asynchronous messages, the next input is received while this one is worked on. */
    void pass(List<Message> receive, List<Message> send) {
      boolean isAsync = schedule == Schedule.ASYNCHRONOUS;
      int next = add("pipeline", "", receive, isAsync);
      for (int i = 1; i <= microBatches; i++) {
        if (isAsync && next >= 0) {
          code.add(new Join(next));
          next = i < microBatches ? add("pipeline", "", receive, true) : -1;
        }
        layer();
        add("pipeline", "", send, isAsync);
        if (!isAsync && i < microBatches) {
          add("pipeline", "", receive, false);
        }
      }
    }

    void alternate() {
      int warmUp = Math.min(microBatches, stages - stage - 1);
      for (int i = 0; i < warmUp; i++) {
        exchange(receiveForward, List.of());
        layer();
        exchange(sendForward, List.of());
      }
      for (int i = warmUp; i < microBatches; i++) {
        exchange(i == warmUp ? receiveForward : List.of(), List.of());
        layer();
        exchange(sendForward, receiveBackward);
        layer();
        exchange(sendBackward, i + 1 < microBatches ? receiveForward : List.of());
      }
      for (int i = 0; i < warmUp; i++) {
        exchange(receiveBackward, List.of());
        layer();
        exchange(sendBackward, List.of());
      }
    }

    void interleave() {
      int passes = 2 * microBatches;
      int warmUp = Math.min(passes, 2 * (stages - stage - 1) + stages);
      int forward = exchangeInRing(true, -1);
      int backward = -1;
      for (int i = 0; i < passes + warmUp; i++) {
        if (i < passes) {
          forward = passInRing(true, i, forward);
        }
        if (i == warmUp - 1) {
          backward = exchangeInRing(false, -1);
        } else if (i >= warmUp) {
          backward = passInRing(false, i - warmUp, backward);
        }
      }
    }

    int passInRing(boolean isForward, int pass, int input) {
      if (input >= 0) {
        code.add(new Join(input));
      }
      layer();
      return exchangeInRing(isForward, pass);
    }

    /** Sends this pass's output, and returns the place of the next pass's receive, or -1. */
    int exchangeInRing(boolean isForward, int pass) {
      int position = isForward ? stage : stages - 1 - stage;
      boolean sends = pass >= 0 && (position < stages - 1 || pass / stages % 2 == 0);
      boolean receives =
          pass + 1 < 2 * microBatches && (position > 0 || (pass + 1) / stages % 2 == 1);
      int distance = isForward ? 1 : -1;
      if (sends && stage % 2 == 0) {
        messageInRing(true, distance);
      }
      int input = receives ? messageInRing(false, -distance) : -1;
      if (sends && stage % 2 == 1) {
        messageInRing(true, distance);
      }
      return input;
    }

    /** Between two stages, one direction uses the world, so that it has a stream of its own. */
    int messageInRing(boolean sends, int distance) {
      int peer = Math.floorMod(rank + distance * tensor * data, size);
      boolean usesWorld = stages == 2 && sends == (stage == 1);
      return add(
          usesWorld ? "default_pg" : "pipeline", "", List.of(new Message(sends, peer)), true);
    }

    void layer() {
      collective("tensor", "_all_gather_base");
      if (synchronizesInLayers) {
        code.add(new Synchronize());
      }
      int dispatch = hasExperts ? add("expert", "all_to_all", List.of(), overlapsExperts) : -1;
      collective("tensor", "all_reduce");
      if (dispatch >= 0 && overlapsExperts) {
        code.add(new Join(dispatch));
      }
    }

    void exchange(List<Message> some, List<Message> more) {
      List<Message> all = new ArrayList<>(some);
      all.addAll(more);
      add("pipeline", "", all, false);
    }

    void collective(String description, String operation) {
      add(description, operation, List.of(), false);
    }

    /** Returns the call's place, or -1 if this rank has nobody to make it with. */
    int add(String description, String operation, List<Message> messages, boolean isAsync) {
      Team team =
          teams.stream()
              .filter(each -> each.description().equals(description) && each.ranks().contains(rank))
              .findFirst()
              .orElse(null);
      if (team == null || team.ranks().size() == 1 || (operation.isEmpty() && messages.isEmpty())) {
        return -1;
      }
      boolean isBatch =
          !messages.isEmpty() && schedule == Schedule.ONE_FORWARD_ONE_BACKWARD_IN_BATCHES;
      if (isAsync) {
        pending.add(code.size());
      }
      code.add(new Call(team, operation, messages, isBatch, isAsync));
      return code.size() - 1;
    }
  }
}
