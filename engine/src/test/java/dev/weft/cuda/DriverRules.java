package dev.weft.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** On the double, a {@link Scenario} must leave no leak and no breach of the driver's rules. */
final class DriverRules implements InvocationInterceptor {
  @Override
  public void interceptTestMethod(
      Invocation<Void> scenario, ReflectiveInvocationContext<Method> call, ExtensionContext context)
      throws Throwable {
    if (!DriverDouble.isLoaded()) {
      scenario.proceed();
      return;
    }
    long live = DriverDouble.liveObjects();
    long breaches = DriverDouble.breaches();
    scenario.proceed();
    assertThat(DriverDouble.breaches() - breaches)
        .as("breaches of the driver's rules")
        .isEqualTo(call.getExecutable().getAnnotation(Scenario.class).breaches());
    assertThat(DriverDouble.liveObjects()).as("live driver objects").isEqualTo(live);
  }
}
