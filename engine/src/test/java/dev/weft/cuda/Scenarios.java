package dev.weft.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess.Outcome;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.engine.JupiterTestEngine;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs JUnit on {@link Scenario}s in a child JVM, because a JVM keeps its first driver. */
final class Scenarios implements TestExecutionListener {
  private Scenarios() {}

  /** Runs the classes' scenarios in one JVM, and reports each as a test of this one. */
  static List<DynamicTest> run(Map<String, String> environment, Class<?>... classes) {
    return run(environment, false, classes);
  }

  /** The same, but it leaves out the scenarios that want more GPUs than there are. */
  static List<DynamicTest> runThoseThatFit(Map<String, String> environment, Class<?>... classes) {
    return run(environment, true, classes);
  }

  private static List<DynamicTest> run(
      Map<String, String> environment, boolean maySkip, Class<?>[] classes) {
    String[] names = Arrays.stream(classes).map(Class::getName).toArray(String[]::new);
    Outcome outcome = ChildJvm.of(Scenarios.class, names).variables(environment).run();
    TestPlan plan = discover(launcher(), names);
    List<DynamicTest> tests = new ArrayList<>();
    for (TestIdentifier test : plan.getDescendants(plan.getRoots().iterator().next())) {
      boolean skipped = outcome.output().contains(line(test, TestExecutionResult.Status.ABORTED));
      if (test.isTest() && maySkip && skipped) {
        System.out.println("LEFT OUT " + test.getDisplayName());
      } else if (test.isTest()) {
        String passed = line(test, TestExecutionResult.Status.SUCCESSFUL);
        tests.add(
            dynamicTest(
                test.getDisplayName(), () -> assertThat(outcome.output()).contains(passed)));
      }
    }
    assertThat(tests).isNotEmpty();
    tests.add(dynamicTest("the JVM exits cleanly", outcome::succeeded));
    return tests;
  }

  public static void main(String[] classNames) {
    Launcher launcher = launcher();
    launcher.execute(discover(launcher, classNames), new Scenarios());
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    System.out.println(line(test, result.getStatus()));
    result.getThrowable().ifPresent(failure -> failure.printStackTrace(System.out));
  }

  private static String line(TestIdentifier test, TestExecutionResult.Status status) {
    return status + " " + test.getUniqueId();
  }

  private static Launcher launcher() {
    return LauncherFactory.create(
        LauncherConfig.builder()
            .enableTestEngineAutoRegistration(false)
            .addTestEngines(new JupiterTestEngine())
            .build());
  }

  private static TestPlan discover(Launcher launcher, String[] classNames) {
    return launcher.discover(
        LauncherDiscoveryRequestBuilder.request()
            .selectors(Arrays.stream(classNames).map(DiscoverySelectors::selectClass).toList())
            .configurationParameter(
                MethodOrderer.DEFAULT_ORDER_PROPERTY_NAME, MethodOrderer.MethodName.class.getName())
            .build());
  }
}
