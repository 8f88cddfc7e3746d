package dev.weft.internal.rendezvous;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * A program that joins the job of its environment, exchanges data with every peer, and prints the
 * sum of all ranks. If WEFT_TEST_FOLDER is set, files in that folder are its side channel. If
 * WEFT_TEST_IDLE is set, it exchanges data again after so many seconds.
 */
final class JoiningRank {
  /** What it sends to every peer. */
  static final String MARK = "a marked payload";

  private JoiningRank() {}

  public static void main(String[] args) throws InterruptedException {
    Config.Builder config = Config.builder();
    String folder = System.getenv("WEFT_TEST_FOLDER");
    if (folder != null) {
      config.sideChannel(mine -> allGather(Path.of(folder), mine));
    }
    try (Group world = Weft.init(config.build())) {
      long sum = exchange(world);
      String idle = System.getenv("WEFT_TEST_IDLE");
      if (idle != null) {
        Thread.sleep(Duration.ofSeconds(Long.parseLong(idle)));
        sum = exchange(world);
      }
      System.out.println("sum " + sum + " of " + world.size());
    }
  }

  private static long exchange(Group world) {
    byte[] marked = MARK.repeat(world.size()).getBytes(StandardCharsets.US_ASCII);
    world.allToAll(MemorySegment.ofArray(marked), MemorySegment.ofArray(new byte[marked.length]));
    return world.allReduce((long) world.rank(), ReduceOp.SUM);
  }

  private static List<byte[]> allGather(Path folder, byte[] mine)
      throws IOException, InterruptedException {
    Path draft = Files.write(Files.createTempFile(folder, "draft", ""), mine);
    Files.move(draft, folder.resolve(System.getenv("WEFT_RANK")), StandardCopyOption.ATOMIC_MOVE);
    List<byte[]> all = new ArrayList<>();
    for (int rank = 0; rank < Integer.parseInt(System.getenv("WEFT_WORLD_SIZE")); rank++) {
      Path file = folder.resolve(Integer.toString(rank));
      while (!Files.exists(file)) {
        Thread.sleep(20);
      }
      all.add(Files.readAllBytes(file));
    }
    return all;
  }
}
