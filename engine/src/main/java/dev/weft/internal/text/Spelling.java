package dev.weft.internal.text;

import java.util.List;

/** Finds the name that was probably meant. */
public final class Spelling {
  private Spelling() {}

  /** The first of the known names that takes the fewest edits to reach. */
  public static String nearest(String typed, List<String> known) {
    String nearest = known.getFirst();
    for (String name : known) {
      if (distance(typed, name) < distance(typed, nearest)) {
        nearest = name;
      }
    }
    return nearest;
  }

  /** The fewest insertions, deletions, replacements and swaps of neighbours between two texts. */
  public static int distance(String from, String to) {
    int[][] edits = new int[from.length() + 1][to.length() + 1];
    for (int i = 0; i <= from.length(); i++) {
      for (int j = 0; j <= to.length(); j++) {
        if (i == 0 || j == 0) {
          edits[i][j] = i + j;
          continue;
        }
        int replaced = edits[i - 1][j - 1] + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        edits[i][j] = Math.min(replaced, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
        if (i > 1
            && j > 1
            && from.charAt(i - 1) == to.charAt(j - 2)
            && from.charAt(i - 2) == to.charAt(j - 1)) {
          edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
        }
      }
    }
    return edits[from.length()][to.length()];
  }
}
