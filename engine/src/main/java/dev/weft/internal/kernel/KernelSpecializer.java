package dev.weft.internal.kernel;

import java.io.IOException;
import java.io.InputStream;
import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;

/**
 * Makes a private copy of a template for one reduction and one {@link LoopVariant}.
 *
 * <p>The copy reads both into static final fields, so the JIT drops the branches for all others.
 * The copy also has profiles of its own.
 */
final class KernelSpecializer {
  /** What a copy is made for. */
  record Argument(Reduction reduction, LoopVariant variant) {}

  private KernelSpecializer() {}

  static CompiledLoop instantiate(Class<?> template, Reduction reduction, LoopVariant variant) {
    try (InputStream code =
        template.getResourceAsStream(template.getSimpleName().concat(".class"))) {
      if (code == null) {
        throw new IOException("its class loader does not serve class files as resources");
      }
      Lookup copy =
          MethodHandles.lookup()
              .defineHiddenClassWithClassData(
                  code.readAllBytes(), new Argument(reduction, variant), true);
      boolean needsTiles = template == F16Loop.class || template == Fp8Loop.class;
      return new CompiledLoop(
          copy.findStatic(copy.lookupClass(), "run", CompiledLoop.TYPE), needsTiles);
    } catch (IOException | ReflectiveOperationException e) {
      throw new IllegalStateException(
          "cannot make the " + reduction + " kernel from " + template.getName() + ": " + e, e);
    }
  }

  /** What the caller, a copy of a template, was made for. */
  static Argument argument(Lookup copy) {
    try {
      return MethodHandles.classData(copy, ConstantDescs.DEFAULT_NAME, Argument.class);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }
}
