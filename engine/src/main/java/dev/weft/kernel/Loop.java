package dev.weft.kernel;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.reflect.Method;

/**
 * A static method with a vector loop, called in a way that the JIT cannot inline.
 *
 * <p>Inlined into a large caller, a loop may use up the compiler's budget half way through. Its
 * vectors then become objects, and it runs a hundred times slower. A method handle that is not a
 * constant keeps each loop in a compilation of its own.
 */
final class Loop {
  /** The JIT does not trust this field to be constant, as it would a static or a record's one. */
  final MethodHandle handle;

  Loop(Lookup template, String name) {
    handle = find(template, name);
  }

  private static MethodHandle find(Lookup template, String name) {
    try {
      for (Method method : template.lookupClass().getDeclaredMethods()) {
        if (method.getName().equals(name)) {
          return template.unreflect(method);
        }
      }
      throw new NoSuchMethodException(name);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  /** What a loop threw. Kernels declare {@code Throwable} only because method handles do. */
  static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return thrown instanceof RuntimeException e ? e : new IllegalStateException(thrown);
  }
}
