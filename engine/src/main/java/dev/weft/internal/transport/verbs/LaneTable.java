package dev.weft.internal.transport.verbs;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A connection's open links, sorted by lane, so that finding one boxes no key. */
final class LaneTable {
  private final List<VerbsLink> links = new ArrayList<>();

  int size() {
    return links.size();
  }

  VerbsLink at(int index) {
    return links.get(index);
  }

  @Nullable VerbsLink find(long lane) {
    int index = firstNotBelow(lane);
    return index < links.size() && links.get(index).lane() == lane ? links.get(index) : null;
  }

  void add(VerbsLink link) {
    links.add(firstNotBelow(link.lane()), link);
  }

  boolean remove(VerbsLink link) {
    return links.remove(link);
  }

  List<VerbsLink> removeAll() {
    List<VerbsLink> all = List.copyOf(links);
    links.clear();
    return all;
  }

  private int firstNotBelow(long lane) {
    int low = 0;
    int high = links.size();
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (links.get(middle).lane() < lane) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}
