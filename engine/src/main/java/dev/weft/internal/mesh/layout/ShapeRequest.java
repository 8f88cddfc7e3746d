package dev.weft.internal.mesh.layout;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A shape as the user wrote it.
 *
 * @param names the axes' names, or none
 * @param sizes the whole shape of a plain request, or the ICI shape of a hybrid one
 * @param dcn the shape across granules, or null for a plain request
 */
public record ShapeRequest(List<String> names, List<Integer> sizes, @Nullable List<Integer> dcn) {
  int[] sizeArray() {
    return unboxed(sizes);
  }

  int @Nullable [] dcnArray() {
    return dcn == null ? null : unboxed(dcn);
  }

  /** The same axes with other sizes. */
  ShapeRequest resized(int[] newSizes, int @Nullable [] newDcn) {
    return new ShapeRequest(names, boxed(newSizes), newDcn == null ? null : boxed(newDcn));
  }

  @Override
  public String toString() {
    return dcn == null ? text(sizes) : "ICI " + text(sizes) + " with DCN " + text(dcn);
  }

  private String text(List<Integer> shape) {
    return IntStream.range(0, shape.size())
        .mapToObj(i -> (names.size() == shape.size() ? names.get(i) + "=" : "") + shape.get(i))
        .collect(Collectors.joining(","));
  }

  private static int[] unboxed(List<Integer> sizes) {
    return sizes.stream().mapToInt(Integer::intValue).toArray();
  }

  private static List<Integer> boxed(int[] sizes) {
    return Arrays.stream(sizes).boxed().toList();
  }
}
