package dev.weft.train;

import static dev.weft.train.CheckpointJson.object;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.weft.DType;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/** The file that says what a checkpoint holds, and where. docs/checkpoints.md gives its format. */
record CheckpointIndex(
    long step,
    Map<String, String> metadata,
    List<TensorSpec> tensors,
    List<SafetensorsFile> files) {
  static final String NAME = "index.json";

  private static final String FORMAT = "weft-checkpoint";
  private static final long VERSION = 1;
  private static final long MOST_BYTES = 1 << 28;

  byte[] toJson() throws IOException {
    Map<String, Object> all = content();
    all.put("crc32", checksum());
    byte[] json = CheckpointJson.write(all, true);
    if (json.length > MOST_BYTES) {
      throw new IOException("its index needs over " + MOST_BYTES + " bytes; combine some tensors");
    }
    return json;
  }

  /**
   * Reads the index in a checkpoint's folder.
   *
   * @throws DamagedFileException unless it is whole, or a later release has written it
   */
  static CheckpointIndex read(Path folder) throws IOException {
    Path file = folder.resolve(NAME);
    Map<?, ?> json = as(Map.class, parse(file), "an object");
    if (!FORMAT.equals(json.get("format"))) {
      throw damaged("is not the index of a Weft checkpoint");
    }
    long version = count(json, "version");
    if (version > VERSION && !isIntact(json)) {
      throw new FileSystemException(
          file.toString(),
          null,
          ("it has format version " + version + ", and this release reads version " + VERSION)
              + "; upgrade Weft");
    } else if (version != VERSION) {
      throw damaged("has version " + version + ", which does not match its checksum");
    }
    return decode(json);
  }

  /** It covers the values and not the bytes, so that an editor or git may reformat the file. */
  String checksum() {
    CRC32 crc = new CRC32();
    update(crc, content());
    return hex(crc);
  }

  static String hex(CRC32 crc) {
    return HexFormat.of().toHexDigits((int) crc.getValue());
  }

  private static void update(CRC32 crc, Object value) {
    switch (value) {
      case Map<?, ?> object -> object.forEach((key, member) -> update(crc, List.of(key, member)));
      case List<?> list -> list.forEach(element -> update(crc, element));
      default -> crc.update((value + "\0").getBytes(UTF_8));
    }
  }

  private Map<String, Object> content() {
    return object(
        "format", FORMAT,
        "version", VERSION,
        "step", step,
        "metadata", metadata,
        "tensors", tensors.stream().map(CheckpointIndex::encode).toList(),
        "files", files.stream().map(CheckpointIndex::encode).toList());
  }

  private static Object encode(TensorSpec tensor) {
    return object(
        "name", tensor.name(),
        "dtype", SafetensorsFile.nameOf(tensor.type()),
        "shape", tensor.shape());
  }

  private static Object encode(SafetensorsFile file) {
    List<?> pieces =
        file.pieces().stream().map(p -> List.of(p.tensor().name(), p.start(), p.end())).toList();
    return object(
        "name", file.name(), "bytes", file.bytes(), "crc32", file.crc32(), "pieces", pieces);
  }

  private static Object parse(Path file) throws IOException {
    byte[] bytes;
    try {
      if (Files.size(file) > MOST_BYTES) {
        throw damaged("has more than " + MOST_BYTES + " bytes");
      }
      bytes = Files.readAllBytes(file);
    } catch (NoSuchFileException e) {
      throw damaged("is missing");
    }
    try {
      return CheckpointJson.read(bytes);
    } catch (JsonProcessingException e) {
      throw damaged(
          "is not valid JSON"
              + (e.getLocation() == null ? "" : " at line " + e.getLocation().getLineNr()));
    } catch (IOException e) {
      throw damaged("is not valid JSON");
    }
  }

  /** An index that is intact by this version's rules has only had its version changed. */
  private static boolean isIntact(Map<?, ?> json) {
    try {
      decode(json);
      return true;
    } catch (DamagedFileException e) {
      return false;
    }
  }

  private static CheckpointIndex decode(Map<?, ?> json) throws DamagedFileException {
    List<TensorSpec> tensors = new ArrayList<>();
    Map<String, TensorSpec> byName = new HashMap<>();
    for (Object element : list(json, "tensors")) {
      tensors.add(decodeTensor(as(Map.class, element, "a tensor")));
      byName.put(tensors.getLast().name(), tensors.getLast());
    }
    List<SafetensorsFile> files = new ArrayList<>();
    for (Object element : list(json, "files")) {
      files.add(decodeFile(as(Map.class, element, "a file"), byName));
    }
    Map<String, String> metadata =
        CheckpointJson.texts(as(Map.class, json.get("metadata"), "\"metadata\""));
    CheckpointIndex index = new CheckpointIndex(count(json, "step"), metadata, tensors, files);
    if (!index.checksum().equals(json.get("crc32"))) {
      throw damaged("does not match its checksum");
    }
    index.requireConsistent();
    return index;
  }

  /** Another program may have written the index, with a checksum that is right. */
  private void requireConsistent() throws DamagedFileException {
    List<TensorPiece> pieces = files.stream().flatMap(file -> file.pieces().stream()).toList();
    Optional<String> fault = TensorPiece.findGapOrOverlap(tensors, pieces);
    if (fault.isPresent()) {
      throw damaged("says that " + fault.get());
    }
    for (SafetensorsFile file : files) {
      if (!SafetensorsFile.NAMES.matcher(file.name()).matches() || file.dataStart() < Long.BYTES) {
        throw damaged("has a wrong name or length for the file '" + file.name() + "'");
      }
    }
  }

  private static TensorSpec decodeTensor(Map<?, ?> json) throws DamagedFileException {
    List<Long> shape = new ArrayList<>();
    for (Object length : list(json, "shape")) {
      shape.add(asCount(length, "a length"));
    }
    DType type = as(DType.class, SafetensorsFile.typeNamed(text(json, "dtype")), "\"dtype\"");
    TensorSpec tensor = new TensorSpec(text(json, "name"), type, shape);
    if (!tensor.isPossible()) {
      throw damaged("has a shape that is too large");
    }
    return tensor;
  }

  private static SafetensorsFile decodeFile(Map<?, ?> json, Map<String, TensorSpec> tensors)
      throws DamagedFileException {
    List<TensorPiece> pieces = new ArrayList<>();
    for (Object element : list(json, "pieces")) {
      if (!(element instanceof List<?> piece
          && piece.size() == 3
          && tensors.containsKey(piece.get(0))
          && piece.get(1) instanceof Long start
          && piece.get(2) instanceof Long end)) {
        throw damaged("has a piece that is not a tensor's name, a start and an end");
      }
      TensorSpec tensor = Objects.requireNonNull(tensors.get(piece.get(0)));
      if (start > end || end > tensor.elements()) {
        throw damaged("has a piece that lies outside " + tensor);
      }
      pieces.add(new TensorPiece(tensor, start, end));
    }
    return new SafetensorsFile(
        text(json, "name"), count(json, "bytes"), text(json, "crc32"), pieces);
  }

  private static List<?> list(Map<?, ?> json, String key) throws DamagedFileException {
    return as(List.class, json.get(key), '"' + key + '"');
  }

  private static String text(Map<?, ?> json, String key) throws DamagedFileException {
    return as(String.class, json.get(key), '"' + key + '"');
  }

  private static long count(Map<?, ?> json, String key) throws DamagedFileException {
    return asCount(json.get(key), '"' + key + '"');
  }

  private static long asCount(@Nullable Object value, String what) throws DamagedFileException {
    return as(Long.class, value instanceof Long number && number >= 0 ? number : null, what);
  }

  private static <T> T as(Class<T> kind, @Nullable Object value, String what)
      throws DamagedFileException {
    if (value == null || !kind.isInstance(value)) {
      throw damaged("has no valid value for " + what);
    }
    return kind.cast(value);
  }

  private static DamagedFileException damaged(String fault) {
    return new DamagedFileException(NAME, fault);
  }
}
