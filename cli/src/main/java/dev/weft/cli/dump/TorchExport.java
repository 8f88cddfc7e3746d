package dev.weft.cli.dump;

import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpEncoder;
import dev.weft.internal.recorder.dump.PickleWriter;
import dev.weft.internal.recorder.dump.RecordedArguments;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Rewrites dumps for {@code torchfrtrace}, which reads only pickles, only NCCL's names, and fails
 * on any other file in the folder.
 */
public final class TorchExport {
  private static final String PREFIX = "comm_lib_trace_rank_";
  private static final String BACKEND = "nccl";

  /** It crashes when a send or receive has the number of a neighbouring collective. */
  private static final long P2P_OFFSET = 1L << 40;

  private static final List<List<Long>> ONE_ELEMENT = List.of(List.of(1L));

  private TorchExport() {}

  /** Writes one file for each dump into a new or empty folder, or else none at all. */
  public static void write(DumpSet set, Path folder) throws IOException {
    if (set.dumps().getFirst().origin() == null) {
      throw new IllegalArgumentException(
          "these dumps are PyTorch's own; only Weft's need an export");
    }
    try {
      fill(folder, set);
    } catch (IOException e) {
      throw AtomicFiles.cannotWrite(folder, e);
    }
  }

  private static void fill(Path folder, DumpSet set) throws IOException {
    if (!Files.isDirectory(folder)) {
      Files.createDirectories(folder);
    }
    try (Stream<Path> present = Files.list(folder)) {
      if (present.findAny().isPresent()) {
        throw new IllegalArgumentException(
            folder + " is not empty, and torchfrtrace fails on other files; name a new folder");
      }
    }
    Map<String, Long> starts = commonStarts(set);
    try {
      for (Dump dump : set.dumps()) {
        Map<String, Object> plain = DumpEncoder.forPickle(translate(dump, starts));
        AtomicFiles.replace(
            folder.resolve(PREFIX + dump.rank()), out -> PickleWriter.write(plain, out));
      }
    } catch (IOException | RuntimeException | Error e) {
      // A part of an export looks like a job that has lost ranks.
      for (Dump dump : set.dumps()) {
        Files.deleteIfExists(folder.resolve(PREFIX + dump.rank()));
      }
      throw e;
    }
  }

  /** For each group, the first collective from which on no member's ring has lost any. */
  private static Map<String, Long> commonStarts(DumpSet set) {
    Map<String, Long> common = new HashMap<>();
    for (Dump dump : set.dumps()) {
      Map<String, Long> own = new HashMap<>();
      dump.groups().forEach(group -> own.put(group.name(), group.lastEnqueued() + 1));
      for (RecordedCall call : dump.calls().reversed()) {
        if (!call.signature().isP2p()) {
          own.replace(call.group(), call.sequence() + 1, call.sequence());
        }
      }
      own.forEach((group, start) -> common.merge(group, start, Math::max));
    }
    return common;
  }

  private static Dump translate(Dump dump, Map<String, Long> starts) {
    List<RecordedCall> calls = new ArrayList<>();
    for (RecordedCall call : dump.calls()) {
      // It cannot pair the messages of a ring, and takes a lost entry for a missing rank.
      if (call.signature().isP2p()
          ? call.state() == CallState.COMPLETED
          : call.sequence() < starts.getOrDefault(call.group(), 0L)) {
        continue;
      }
      for (RecordedArguments signature : translate(call.signature())) {
        // Numbered afresh: it would trim wrapped rings to a common id, which hides hangs.
        calls.add(copy(call, calls.size(), signature));
      }
    }
    return new Dump(dump.rank(), null, dump.groups(), Map.of(), Map.of(), calls, 0);
  }

  private static List<RecordedArguments> translate(RecordedArguments call) {
    if (call.isP2p()) {
      return messages(call);
    }
    List<List<Long>> in = call.inputSizes();
    List<List<Long>> out = call.outputSizes();
    return List.of(
        switch (call.operation()) {
          case "barrier", "split" -> renamed(call, "all_reduce_barrier", ONE_ELEMENT, ONE_ELEMENT);
          case "all_reduce_bucket" -> renamed(call, "all_reduce", in, out);
          case "reduce_scatter_bucket" -> renamed(call, "reduce_scatter", in, out);
          case "all_gather_bucket" -> renamed(call, "all_gather", in, out);
          case "broadcast_bucket" -> renamed(call, "broadcast", in, out);
          case "reduce" -> renamed(call, "reduce", in, in);
          // It takes uneven shares for a fault, so only the total, which all ranks share, is kept.
          case "all_gather_uneven" -> renamed(call, "all_to_all", out, out);
          case "reduce_scatter_uneven" -> renamed(call, "all_to_all", in, in);
          case "all_to_all_uneven" -> renamed(call, "all_to_all", in, out);
          default -> renamed(call, call.operation(), in, out);
        });
  }

  /** Without a closing "coalesced" entry, it reports the bystanders of a message as missing. */
  private static List<RecordedArguments> messages(RecordedArguments call) {
    List<RecordedArguments> parts = new ArrayList<>();
    if (call.destination() >= 0) {
      parts.add(message(call, "send", call.inputSizes(), call.destination(), -1));
    }
    if (call.source() >= 0) {
      parts.add(message(call, "recv", call.outputSizes(), -1, call.source()));
    }
    parts.add(message(call, "coalesced", List.of(), -1, -1));
    return parts;
  }

  private static RecordedArguments message(
      RecordedArguments call,
      String operation,
      List<List<Long>> sizes,
      int destination,
      int source) {
    List<String> types = sizes.isEmpty() ? List.of() : call.types();
    return new RecordedArguments(
        BACKEND,
        operation,
        true,
        sizes,
        sizes,
        types,
        types,
        "",
        -1,
        call.self(),
        destination,
        source,
        call.label());
  }

  private static RecordedArguments renamed(
      RecordedArguments call, String operation, List<List<Long>> in, List<List<Long>> out) {
    List<String> types = call.types().isEmpty() ? List.of("Byte") : call.types();
    return new RecordedArguments(
        BACKEND,
        operation,
        false,
        in,
        out,
        types,
        types,
        call.reduceOp(),
        call.root(),
        -1,
        -1,
        -1,
        call.label());
  }

  private static RecordedCall copy(RecordedCall call, long recordId, RecordedArguments signature) {
    // It blames a rank whose state differs, even between queued and running.
    CallState state = call.state().isUnfinished() ? CallState.STARTED : CallState.COMPLETED;
    return new RecordedCall(
        recordId,
        call.caller(),
        call.collectiveSequence(),
        signature.isP2p() ? call.p2pSequence() + P2P_OFFSET : 0,
        signature,
        state,
        call.createdAt(),
        call.startedAt(),
        call.endedAt(),
        call.durationNanos(),
        0,
        0,
        call.frames());
  }
}
