import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One of the two ranks of scripts/check-fp8. It reads the folder that fp8_cases.py wrote. */
public final class Fp8Check {
  /** On the large cases, vector loops take over from the plain ones during these repeats. */
  private static final int REPEATS = 40;

  public static void main(String[] args) throws IOException {
    try (Group world = Weft.init();
        Stream<Path> files = Files.list(Path.of(args[0]))) {
      for (Path file : files.sorted().toList()) {
        String[] words = file.getFileName().toString().split("[-.]");
        DType type = DType.valueOf(words[0]);
        if (words[2].equals("in")) {
          DType target = DType.valueOf(words[1]);
          byte[] data = Files.readAllBytes(file);
          Path expected = file.resolveSibling(type + "-" + target + ".out");
          check(world, expected, target, () -> convert(data, type, target));
        } else if (words[2].equals("reduced")) {
          check(world, file, type, () -> reduce(world, type, ReduceOp.valueOf(words[1])));
        }
      }
    }
  }

  private static byte[] convert(byte[] data, DType from, DType to) {
    byte[] result = new byte[data.length / from.byteSize() * to.byteSize()];
    DType.convert(MemorySegment.ofArray(data), from, MemorySegment.ofArray(result), to);
    return result;
  }

  private static byte[] reduce(Group world, DType type, ReduceOp op) {
    byte[] data = new byte[1 << 16];
    for (int i = 0; i < data.length; i++) {
      data[i] = (byte) (world.rank() == 0 ? i >> 8 : i);
    }
    world.allReduce(MemorySegment.ofArray(data), type, op);
    return data;
  }

  private static void check(Group world, Path file, DType type, Supplier<byte[]> weft)
      throws IOException {
    byte[] expected = Files.readAllBytes(file);
    for (int repeat = 0; repeat < REPEATS; repeat++) {
      int at = Arrays.mismatch(weft.get(), expected);
      if (at >= 0) {
        throw new AssertionError(file.getFileName() + " differs at element " + at / type.byteSize());
      }
    }
    if (world.rank() == 0) {
      System.out.println(file.getFileName() + ": " + expected.length / type.byteSize() + " equal");
    }
  }
}
