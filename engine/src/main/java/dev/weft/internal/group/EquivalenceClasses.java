package dev.weft.internal.group;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiPredicate;

/** Sorts ranks into the classes of an equivalence, such as being on one host. */
final class EquivalenceClasses {
  private EquivalenceClasses() {}

  /** Each member's class, numbered from 0 as the classes first occur. */
  static int[] of(List<Integer> members, BiPredicate<Integer, Integer> equivalent) {
    List<Integer> firstMembers = new ArrayList<>();
    int[] classes = new int[members.size()];
    for (int i = 0; i < classes.length; i++) {
      int found = 0;
      while (found < firstMembers.size()
          && !equivalent.test(firstMembers.get(found), members.get(i))) {
        found++;
      }
      if (found == firstMembers.size()) {
        firstMembers.add(members.get(i));
      }
      classes[i] = found;
    }
    return classes;
  }
}
