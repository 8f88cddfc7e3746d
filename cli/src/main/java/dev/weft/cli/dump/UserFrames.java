package dev.weft.cli.dump;

import dev.weft.internal.recorder.dump.StackFrame;
import java.util.List;
import java.util.regex.Pattern;

/** Finds where the user's code begins in a Java or Python stack. */
public final class UserFrames {
  /** Where the first release, whose dumps are still read, kept its internal classes. */
  private static final Pattern FIRST_RELEASE =
      Pattern.compile(
          "dev\\.weft\\.(?:bootstrap|collective|kernel|memory|os|recorder|runtime|spi|transport)\\.");

  /** PyTorch, Python's standard library, and native code, whose file is "??" if it is unknown. */
  private static final Pattern PYTHON_LIBRARY =
      Pattern.compile(
          "(?:^|/)torch/(?:\\w+/|_|overrides)|/lib(?:64)?/python[\\d.]+t?/(?!(?:site|dist)-packages/)|^<frozen "
              + "|^\\?\\?$|\\.(?:c|cc|cpp|h|cu|S|so[.\\d]*)$");

  private UserFrames() {}

  /** The stack from the innermost frame of the user's code outwards, or all if it has none. */
  public static List<StackFrame> of(List<StackFrame> stack) {
    for (int i = 0; i < stack.size(); i++) {
      if (!isLibrary(stack.get(i))) {
        return stack.subList(i, stack.size());
      }
    }
    return stack;
  }

  /** Whether a frame is of the JDK, Weft, Python or PyTorch. */
  public static boolean isLibrary(StackFrame frame) {
    String owner = frame.name().substring(0, Math.max(0, frame.name().lastIndexOf('.')));
    return StackFrame.isLibraryClass(owner)
        || FIRST_RELEASE.matcher(frame.name()).lookingAt()
        || PYTHON_LIBRARY.matcher(frame.file()).find();
  }
}
