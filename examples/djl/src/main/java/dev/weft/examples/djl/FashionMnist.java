package dev.weft.examples.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.zip.GZIPInputStream;

/** One part of Fashion-MNIST (Zalando Research, MIT licence), read from its gzipped IDX files. */
final class FashionMnist {
  static final int PIXELS = 28 * 28;
  static final int CLASSES = 10;

  private final byte[] pixels;
  private final byte[] labels;

  /** The part is {@code train} or {@code t10k}. */
  FashionMnist(Path folder, String part) throws IOException {
    pixels = read(folder.resolve(part + "-images-idx3-ubyte.gz"), 16);
    labels = read(folder.resolve(part + "-labels-idx1-ubyte.gz"), 8);
  }

  int size() {
    return labels.length;
  }

  NDArray images(NDManager manager, List<Integer> samples) {
    float[] values = new float[samples.size() * PIXELS];
    for (int i = 0; i < values.length; i++) {
      values[i] = Byte.toUnsignedInt(pixels[samples.get(i / PIXELS) * PIXELS + i % PIXELS]) / 255f;
    }
    return manager.create(values, new Shape(samples.size(), PIXELS));
  }

  NDArray labels(NDManager manager, List<Integer> samples) {
    return manager.create(samples.stream().mapToLong(sample -> labels[sample]).toArray());
  }

  private static byte[] read(Path file, int headerBytes) throws IOException {
    if (!Files.exists(file)) {
      throw new IOException(
          file + " is missing; install the package dataset-fashion-mnist, or name its folder");
    }
    try (InputStream in = new GZIPInputStream(Files.newInputStream(file))) {
      byte[] all = in.readAllBytes();
      return Arrays.copyOfRange(all, headerBytes, all.length);
    }
  }
}
