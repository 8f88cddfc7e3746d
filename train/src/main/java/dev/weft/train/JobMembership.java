package dev.weft.train;

import dev.weft.Group;
import dev.weft.WeftException;
import java.lang.foreign.Arena;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** The latest group of one rank of an elastic job. Any thread may read it, or close it. */
final class JobMembership implements AutoCloseable {
  private final Supplier<Group> joiner;
  final boolean canReturn;
  private volatile Group group;
  private volatile boolean closed;
  private boolean isMember = true;

  JobMembership(Supplier<Group> joiner, boolean canReturn) {
    this.joiner = joiner;
    this.canReturn = canReturn;
    group = joiner.get();
  }

  Group group() {
    return group;
  }

  boolean isClosed() {
    return closed;
  }

  /** False from when this rank is left out of a group until it has joined again. */
  boolean isMember() {
    return isMember;
  }

  Arena newArena() {
    return group.newArena();
  }

  /** Shrinks or grows the group. The old one and its subgroups are closed, come what may. */
  void replace(UnaryOperator<Group> successor) {
    Group old = group;
    isMember = false;
    try {
      enter(successor.apply(old));
    } finally {
      leave(old);
    }
  }

  void joinAgain() {
    enter(joiner.get());
  }

  @Override
  public void close() {
    closed = true;
    leave(group);
  }

  private void enter(Group next) {
    group = next;
    isMember = true;
    if (closed) {
      leave(next);
    }
  }

  private static void leave(Group group) {
    try (group) {
      group.closeSubgroups();
    } catch (WeftException undelivered) {
      // A peer that misses this rank's last data recovers as from any other failure.
    }
  }
}
