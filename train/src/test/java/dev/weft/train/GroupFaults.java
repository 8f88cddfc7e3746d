package dev.weft.train;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.Weft;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Runs a test's code before or after the calls in which one rank's thread communicates. */
final class GroupFaults {
  private static final String COMMUNICATES = "all.*|barrier|broadcast.*|grow|shrink";

  private record Hook(Predicate<String> when, Runnable action) {}

  private final Map<Thread, Hook> before = new ConcurrentHashMap<>();
  private final Map<Thread, Hook> after = new ConcurrentHashMap<>();

  Group join(Config config) {
    return wrap(Weft.join(config));
  }

  /** The predicate sees the name of each call of the calling thread, if it is the chosen one. */
  void beforeCall(boolean isChosen, Predicate<String> when, Runnable action) {
    before.put(Thread.currentThread(), new Hook(when.and(_ -> isChosen), action));
  }

  void afterCall(boolean isChosen, Predicate<String> when, Runnable action) {
    after.put(Thread.currentThread(), new Hook(when.and(_ -> isChosen), action));
  }

  private Group wrap(Group group) {
    return (Group)
        Proxy.newProxyInstance(
            Group.class.getClassLoader(),
            new Class<?>[] {Group.class},
            (_, method, arguments) -> {
              fire(before.get(Thread.currentThread()), method.getName());
              Object result;
              try {
                result = method.invoke(group, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
              if (result instanceof Group next) {
                return wrap(next);
              }
              fire(after.get(Thread.currentThread()), method.getName());
              return result;
            });
  }

  private static void fire(Hook hook, String call) {
    if (hook != null && call.matches(COMMUNICATES) && hook.when.test(call)) {
      hook.action.run();
    }
  }
}
