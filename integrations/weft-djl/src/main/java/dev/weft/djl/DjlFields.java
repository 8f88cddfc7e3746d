package dev.weft.djl;

import java.lang.reflect.Field;

/** Reads and writes the fields of DJL's classes for which DJL has no accessors. */
final class DjlFields {
  private DjlFields() {}

  static Object get(Class<?> declarer, String name, Object owner) {
    try {
      return field(declarer, name).get(owner);
    } catch (ReflectiveOperationException e) {
      throw otherVersion(declarer, name, e);
    }
  }

  static void set(Class<?> declarer, String name, Object owner, Object value) {
    try {
      field(declarer, name).set(owner, value);
    } catch (ReflectiveOperationException e) {
      throw otherVersion(declarer, name, e);
    }
  }

  private static Field field(Class<?> declarer, String name) throws NoSuchFieldException {
    Field field = declarer.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  private static IllegalStateException otherVersion(Class<?> declarer, String name, Exception e) {
    return new IllegalStateException(
        "This version of DJL has no %s.%s, which weft-djl needs; use DJL 0.36."
            .formatted(declarer.getSimpleName(), name),
        e);
  }
}
