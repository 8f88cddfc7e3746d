package dev.weft.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.weft.bindings.NativeTools;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.DynamicTest;

/**
 * Runs {@link Scenario} methods in a child JVM, because a JVM keeps the first driver that it loads.
 * On the double, each scenario must also leave no leak and no breach of the driver's rules.
 */
final class Scenarios {
  private Scenarios() {}

  /** Runs the classes' scenarios in one JVM, and reports each as a test. */
  static List<DynamicTest> run(Map<String, String> environment, Class<?>... classes)
      throws Exception {
    String[] names = Arrays.stream(classes).map(Class::getName).toArray(String[]::new);
    NativeTools.Result result =
        NativeTools.run(NativeTools.javaCommand(Scenarios.class, names), environment);
    List<DynamicTest> tests = new ArrayList<>();
    for (Class<?> type : classes) {
      for (Method scenario : scenariosOf(type)) {
        tests.add(dynamicTest(scenario.getName(), () -> assertPassed(scenario, result.output())));
      }
    }
    tests.add(dynamicTest("the JVM exits cleanly", result::succeeded));
    return tests;
  }

  public static void main(String[] args) throws Exception {
    for (String name : args) {
      Class<?> type = Class.forName(name);
      for (Method scenario : scenariosOf(type)) {
        System.out.println(line("running", scenario));
        try {
          runChecked(type, scenario);
          System.out.println(line("passed", scenario));
        } catch (InvocationTargetException | AssertionError e) {
          System.out.println(line("failed", scenario));
          e.printStackTrace(System.out);
        }
      }
    }
  }

  private static void runChecked(Class<?> type, Method scenario) throws Exception {
    boolean onDouble = DriverDouble.isLoaded();
    long live = onDouble ? DriverDouble.liveObjects() : 0;
    long breaches = onDouble ? DriverDouble.breaches() : 0;
    scenario.invoke(type.getDeclaredConstructor().newInstance());
    if (onDouble) {
      assertThat(DriverDouble.breaches() - breaches)
          .as("breaches of the driver's rules")
          .isEqualTo(scenario.getAnnotation(Scenario.class).breaches());
      assertThat(DriverDouble.liveObjects()).as("live driver objects").isEqualTo(live);
    }
  }

  private static void assertPassed(Method scenario, String output) {
    if (!output.contains(line("passed", scenario))) {
      int start = Math.max(0, output.indexOf(line("running", scenario)));
      int end = output.indexOf("\n[running ", start);
      throw new AssertionError(output.substring(start, end < 0 ? output.length() : end));
    }
  }

  private static String line(String event, Method scenario) {
    return "[" + event + " " + scenario.getName() + "]";
  }

  private static List<Method> scenariosOf(Class<?> type) {
    return Arrays.stream(type.getDeclaredMethods())
        .filter(method -> method.isAnnotationPresent(Scenario.class))
        .sorted(Comparator.comparing(Method::getName))
        .toList();
  }
}
