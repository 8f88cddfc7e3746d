package dev.weft.kernel;

import java.io.IOException;
import java.io.InputStream;
import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;

/**
 * Makes a private copy of a loop class for one reduction.
 *
 * <p>The copy reads its reduction into static final fields, so the compiler drops the branches for
 * all other types and operators, and the copy has profiles of its own.
 */
final class Template {
  private Template() {}

  static Kernel instantiate(Class<? extends Kernel> template, Reduction reduction) {
    try (InputStream code =
        template.getResourceAsStream(template.getSimpleName().concat(".class"))) {
      if (code == null) {
        throw new IOException("its class loader does not serve class files as resources");
      }
      Class<?> copy =
          MethodHandles.lookup()
              .defineHiddenClassWithClassData(code.readAllBytes(), reduction, true)
              .lookupClass();
      return copy.asSubclass(Kernel.class).getDeclaredConstructor().newInstance();
    } catch (IOException | ReflectiveOperationException e) {
      throw new IllegalStateException(
          "cannot make the " + reduction + " kernel from " + template.getName() + ": " + e, e);
    }
  }

  /** The reduction for which the caller, a copy of a template, was made. */
  static Reduction argument(Lookup copy) {
    try {
      return MethodHandles.classData(copy, ConstantDescs.DEFAULT_NAME, Reduction.class);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }
}
