package dev.weft;

import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectMethod;

import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs tests in a bundle, which has no Maven. It prints PASS, FAIL or SKIP for each, then DONE. */
public final class TestRunner implements TestExecutionListener {
  private TestRunner() {}

  /** Takes {@code CLASS} or {@code CLASS#METHOD}, and leaves out what is tagged slow. */
  public static void main(String[] args) {
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(args[0].contains("#") ? selectMethod(args[0]) : selectClass(args[0]))
                .filters(TagFilter.excludeTags("slow"))
                .build(),
            new TestRunner());
    System.out.println("DONE");
    // A test that failed may have left threads behind.
    System.exit(0);
  }

  @Override
  public void executionSkipped(TestIdentifier test, String reason) {
    System.out.println("SKIP " + test.getLegacyReportingName() + ": " + reason);
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    String name = test.getLegacyReportingName();
    Throwable cause = result.getThrowable().orElse(null);
    switch (result.getStatus()) {
      case SUCCESSFUL -> {
        if (test.isTest()) {
          System.out.println("PASS " + name);
        }
      }
      case ABORTED -> executionSkipped(test, cause.getMessage());
      case FAILED -> {
        System.out.print("FAIL " + name + ": ");
        cause.printStackTrace(System.out);
      }
    }
  }
}
