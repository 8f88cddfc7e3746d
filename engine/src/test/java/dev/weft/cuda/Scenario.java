package dev.weft.cuda;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A test that {@link Scenarios} runs in a JVM of its own, against whichever driver that loads. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@Test
@ExtendWith(DriverRules.class)
public @interface Scenario {
  /** How often it breaks the driver's rules on purpose. */
  int breaches() default 0;
}
