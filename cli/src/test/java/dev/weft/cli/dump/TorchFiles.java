package dev.weft.cli.dump;

import dev.weft.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Made-up dumps of a run of a PyTorch job, whose ranks make one all-reduce a second.
 *
 * @param start when the first call is made, in seconds after some day
 * @param calls how many calls the ranks make
 * @param culprit the rank that leaves out the last call, for which the others wait; or -1
 */
record TorchFiles(int size, long start, int calls, int culprit) {
  /** Rank 2 of 4 is missing from call 9. */
  static final TorchFiles HUNG = new TorchFiles(4, 100_000, 9, 2);

  static final String HUNG_GIST = "missing [2] 0 #9";

  TorchFiles shifted(long seconds) {
    return new TorchFiles(size, start + seconds, calls, culprit);
  }

  /** Writes these ranks' dumps, or all. In the name, R stands for the rank and H for half of it. */
  void write(Path folder, String name, int... ranks) throws IOException {
    for (int rank : ranks.length > 0 ? ranks : IntStream.range(0, size).toArray()) {
      Path file = folder.resolve(name.replace("R", "" + rank).replace("H", "" + rank / 2));
      Files.createDirectories(file.getParent());
      Files.writeString(file, json(rank));
    }
  }

  String json(int rank) {
    List<Object> entries = new ArrayList<>();
    for (int call = 1; call <= (rank == culprit ? calls - 1 : calls); call++) {
      boolean isOver = culprit < 0 || call < calls;
      Map<String, Object> entry = new HashMap<>();
      entry.put("record_id", call - 1);
      entry.put("process_group", List.of("0", "default_pg"));
      entry.put("collective_seq_id", call);
      entry.put("profiling_name", "nccl:all_reduce");
      entry.put("time_created_ns", (1_700_000_000 + start + call) * 1_000_000_000 + rank);
      entry.put("state", isOver ? "completed" : "started");
      entry.put("retired", isOver);
      entries.add(entry);
    }
    String members = IntStream.range(0, size).boxed().toList().toString();
    Map<String, Object> world = Map.of("0", Map.of("ranks", members));
    return Json.compact(Map.of("version", "2.10", "pg_config", world, "entries", entries));
  }
}
