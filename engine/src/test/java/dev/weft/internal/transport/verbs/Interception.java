package dev.weft.internal.transport.verbs;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import org.jspecify.annotations.Nullable;

/** Comes before every call on a fabric, its devices and its queue pairs. */
interface Interception {
  /** Throws, or returns the call's result, or null to let the call happen. */
  @Nullable Object before(String method) throws Throwable;

  default <T> T around(Class<T> type, T real) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) -> {
              Object result = before(method.getName());
              try {
                return switch (result == null ? method.invoke(real, arguments) : result) {
                  case Fabric.Device device -> around(Fabric.Device.class, device);
                  case Fabric.QueuePair queuePair -> around(Fabric.QueuePair.class, queuePair);
                  case null -> null;
                  case Object other -> other;
                };
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            }));
  }
}
