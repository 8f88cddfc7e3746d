package dev.weft.internal.recorder;

import dev.weft.internal.recorder.dump.StackFrame;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;

/** Finds the user's part of a stack, beneath the frames of the JDK and of Weft. */
final class Stacks {
  private static final int MOST_FRAMES = 48;

  private Stacks() {}

  /** The frames from the user's innermost one on. A stack with none of the user's stays whole. */
  static List<StackFrame> fromUsersFrame(StackTraceElement[] stack) {
    return Arrays.stream(stack)
        .skip(Math.max(0, firstOfUser(stack)))
        .limit(MOST_FRAMES)
        .map(Stacks::frame)
        .toList();
  }

  /**
   * Where the first of these threads that runs the user's code is now, or else the first live one.
   */
  static List<StackFrame> current(Collection<Thread> threads) {
    StackTraceElement[] fallback = {};
    for (Thread thread : threads) {
      StackTraceElement[] stack = thread.getStackTrace();
      if (firstOfUser(stack) >= 0) {
        return fromUsersFrame(stack);
      }
      fallback = fallback.length == 0 ? stack : fallback;
    }
    return fromUsersFrame(fallback);
  }

  private static int firstOfUser(StackTraceElement[] stack) {
    for (int i = 0; i < stack.length; i++) {
      if (!StackFrame.isLibraryClass(stack[i].getClassName())) {
        return i;
      }
    }
    return -1;
  }

  private static StackFrame frame(StackTraceElement element) {
    String file = element.getFileName();
    return new StackFrame(
        element.getClassName() + "." + element.getMethodName(),
        file == null ? "" : file,
        Math.max(0, element.getLineNumber()));
  }
}
