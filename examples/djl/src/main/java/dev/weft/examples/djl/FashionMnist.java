package dev.weft.examples.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.dataset.ArrayDataset;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;

/** Reads Fashion-MNIST (Zalando Research, MIT licence) from its gzipped IDX files. */
final class FashionMnist {
  static final Path DEBIAN_DATA = Path.of("/usr/share/datasets/fashion-mnist");
  static final int PIXELS = 28 * 28;
  static final int CLASSES = 10;
  static final int BATCH = 128;

  private FashionMnist() {}

  /** The 60,000 training images, shuffled anew in each epoch. */
  static ArrayDataset training(NDManager manager, Path folder) throws IOException {
    return part(manager, folder, "train").setSampling(BATCH, true).build();
  }

  /** The 10,000 test images. */
  static ArrayDataset test(NDManager manager, Path folder) throws IOException {
    return part(manager, folder, "t10k").setSampling(1000, false).build();
  }

  private static ArrayDataset.Builder part(NDManager manager, Path folder, String name)
      throws IOException {
    NDArray pixels = read(manager, folder.resolve(name + "-images-idx3-ubyte.gz"), 16);
    NDArray labels = read(manager, folder.resolve(name + "-labels-idx1-ubyte.gz"), 8);
    return new ArrayDataset.Builder()
        .setData(pixels.reshape(-1, PIXELS).divi(255))
        .optLabels(labels);
  }

  private static NDArray read(NDManager manager, Path file, int headerBytes) throws IOException {
    if (!Files.exists(file)) {
      throw new IOException(
          file + " is missing; install the package dataset-fashion-mnist, or name its folder");
    }
    try (InputStream in = new GZIPInputStream(Files.newInputStream(file))) {
      in.skipNBytes(headerBytes);
      byte[] values = in.readAllBytes();
      return manager
          .create(ByteBuffer.wrap(values), new Shape(values.length), DataType.UINT8)
          .toType(DataType.FLOAT32, false);
    }
  }
}
