package dev.weft.mesh;

import dev.weft.internal.mesh.layout.ShapeRequest;
import dev.weft.internal.text.Printable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The axes that a mesh should have, from the least busy to the busiest. One size may be -1, which
 * stands for whatever the other axes leave. Sizes are checked when the mesh is made, and everything
 * else here, with an {@link IllegalArgumentException}. It is immutable.
 */
public final class MeshShape {
  private static final int MOST_AXES = 64;
  private static final Pattern NAME = Pattern.compile("[\\p{L}_][\\p{L}\\p{N}_.-]*");
  private static final String EXAMPLE = "write a shape as 4,-1 or data=-1,model=4";

  private final ShapeRequest request;

  private MeshShape(ShapeRequest request) {
    if (request.sizes().size() > MOST_AXES) {
      throw new IllegalArgumentException(
          "a shape has at most " + MOST_AXES + " axes, and this has " + request.sizes().size());
    }
    Set<String> seen = new HashSet<>();
    for (String name : request.names()) {
      if (!NAME.matcher(name).matches()) {
        throw new IllegalArgumentException(
            quoted(name) + " cannot name an axis: use a letter, then letters, digits, _ . or -");
      }
      if (!seen.add(name)) {
        throw new IllegalArgumentException("two axes are named \"" + name + "\"; rename one");
      }
    }
    this.request = request;
  }

  /**
   * Makes a plain shape, whose first axis longer than 1 spans the slices or hosts.
   *
   * @param sizes the axes' sizes
   * @return the shape, whose axes are called {@code axis0}, {@code axis1} and so on
   */
  public static MeshShape of(int... sizes) {
    return new MeshShape(new ShapeRequest(List.of(), Arrays.stream(sizes).boxed().toList(), null));
  }

  /**
   * Reads a plain shape such as {@code data=-1, fsdp=8, model=4}, {@code 4,-1}, {@code (4, -1)} or
   * {@code 4x8}.
   *
   * @param text the sizes, with a name for all or for none
   * @return the shape
   */
  public static MeshShape parse(String text) {
    String body = text.strip().replaceFirst("(?s)^(?:\\((.*)\\)|\\[(.*)])$", "$1$2").strip();
    body = body.replaceFirst("(?<=\\d)\\s*,$", "");
    List<String> names = new ArrayList<>();
    List<Integer> sizes = new ArrayList<>();
    if (!body.isEmpty()) {
      for (String entry : body.split(body.matches("[-\\d\\sx]+") ? "x" : ",", -1)) {
        int equals = entry.indexOf('=');
        if (equals >= 0) {
          names.add(entry.substring(0, equals).strip());
        }
        sizes.add(size(entry.substring(equals + 1).strip(), text));
      }
    }
    if (!names.isEmpty() && names.size() != sizes.size()) {
      throw new IllegalArgumentException(quoted(text) + " names only some axes; " + EXAMPLE);
    }
    return new MeshShape(new ShapeRequest(List.copyOf(names), List.copyOf(sizes), null));
  }

  private static String quoted(String text) {
    return '"' + Printable.of(text) + '"';
  }

  private static int size(String entry, String text) {
    try {
      return Integer.parseInt(entry);
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(
          quoted(entry) + " in " + quoted(text) + " is not the size of an axis; " + EXAMPLE, e);
    }
  }

  /**
   * Says for each axis how much of it lies inside a slice or host, and how many of those it spans.
   * An axis's size is the product of the two, and each part may have a -1.
   *
   * @param ici the plain shape inside one slice or host
   * @param dcn the plain shape across them; if both have names, they must be the same
   * @return the hybrid shape
   */
  public static MeshShape hybrid(MeshShape ici, MeshShape dcn) {
    if (ici.request.dcn() != null || dcn.request.dcn() != null) {
      throw new IllegalArgumentException("both parts of a hybrid shape must be plain shapes");
    }
    List<String> inside = ici.request.names();
    List<String> across = dcn.request.names();
    if (!inside.isEmpty() && !across.isEmpty() && !inside.equals(across)) {
      throw new IllegalArgumentException(
          "ICI has the axes " + inside + " and DCN has " + across + "; name them alike, in order");
    }
    return new MeshShape(
        new ShapeRequest(
            inside.isEmpty() ? across : inside, ici.request.sizes(), dcn.request.sizes()));
  }

  /**
   * Names the axes.
   *
   * @param names a different name for each axis
   * @return the same sizes with these names
   */
  public MeshShape named(String... names) {
    if (names.length != request.sizes().size()) {
      throw new IllegalArgumentException(
          names.length + " names cannot name the " + request.sizes().size() + " axes of " + this);
    }
    return new MeshShape(new ShapeRequest(List.of(names), request.sizes(), request.dcn()));
  }

  ShapeRequest request() {
    return request;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof MeshShape shape && request.equals(shape.request);
  }

  @Override
  public int hashCode() {
    return request.hashCode();
  }

  @Override
  public String toString() {
    return request.toString();
  }
}
