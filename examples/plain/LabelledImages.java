import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;

/** One part of Fashion-MNIST (Zalando Research, MIT licence), from Debian's gzipped IDX files. */
final class LabelledImages {
  static final int PIXELS = 28 * 28;
  static final int CLASSES = 10;

  private static final Path FOLDER = Path.of("/usr/share/datasets/fashion-mnist");

  private final byte[] pixels;
  private final byte[] labels;

  /** The part is {@code train} or {@code t10k}. */
  LabelledImages(String part) throws IOException {
    pixels = read(FOLDER.resolve(part + "-images-idx3-ubyte.gz"), 16);
    labels = read(FOLDER.resolve(part + "-labels-idx1-ubyte.gz"), 8);
  }

  int size() {
    return labels.length;
  }

  float[] image(long index) {
    float[] image = new float[PIXELS];
    for (int i = 0; i < PIXELS; i++) {
      image[i] = Byte.toUnsignedInt(pixels[(int) index * PIXELS + i]) / 255f;
    }
    return image;
  }

  int label(long index) {
    return labels[(int) index];
  }

  private static byte[] read(Path file, int headerBytes) throws IOException {
    if (!Files.exists(file)) {
      throw new IOException(file + " is missing; install Debian's package dataset-fashion-mnist");
    }
    try (InputStream in = new GZIPInputStream(Files.newInputStream(file))) {
      in.skipNBytes(headerBytes);
      return in.readAllBytes();
    }
  }
}
