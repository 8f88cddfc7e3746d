package dev.weft.djl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;

/**
 * Runs a class's scenarios in one job of three processes, since DJL allows one gradient collector
 * in a JVM and takes seconds to start. Each scenario runs on all three ranks, and then on a group
 * of two beside a group of one. The group of two has one host, and that of three has two.
 */
final class RankJob {
  private static final int RANKS = 3;
  private static final List<Socket> RESERVED = new CopyOnWriteArrayList<>();

  /** The variable SCENARIOS selects some by a regular expression, since JUnit cannot. */
  private static final String ONLY = System.getenv().getOrDefault("SCENARIOS", ".*");

  /** Marks a static method that takes a group. */
  @Retention(RetentionPolicy.RUNTIME)
  @interface Scenario {
    int leastRanks() default 1;
  }

  private RankJob() {}

  static Stream<DynamicTest> run(Class<?> scenarios, String... flags) throws IOException {
    List<ChildProcess.Outcome> outcomes =
        launch(RankJob.class, List.of(flags), scenarios.getName());
    return scenariosOf(scenarios).stream()
        .map(Method::getName)
        .map(name -> DynamicTest.dynamicTest(name, () -> requirePassed(name, outcomes)));
  }

  static List<ChildProcess.Outcome> launch(Class<?> main, List<String> flags, String... arguments)
      throws IOException {
    String token = UUID.randomUUID().toString();
    int port = reservePort();
    List<ChildProcess> ranks = new ArrayList<>();
    try {
      for (int rank = 0; rank < RANKS; rank++) {
        ranks.add(
            ChildJvm.of(main, arguments)
                .flags("-Dai.djl.offline=true")
                .flags(flags.toArray(String[]::new))
                .variables(
                    Map.of(
                        "OPT_OUT_TRACKING", "true",
                        "OMP_NUM_THREADS", "1",
                        "WEFT_HOST_ID", "host" + rank / 2,
                        "WEFT_RANK", "" + rank,
                        "WEFT_WORLD_SIZE", "" + RANKS,
                        "WEFT_COORDINATOR", "127.0.0.1:" + port,
                        "WEFT_TOKEN", token))
                .start());
      }
      return ranks.stream().map(ChildProcess::await).toList();
    } finally {
      ranks.forEach(ChildProcess::close);
    }
  }

  /**
   * Until this JVM ends, the system gives the port to nobody, but a coordinator may listen there.
   */
  static int reservePort() throws IOException {
    Socket holder = new Socket();
    RESERVED.add(holder);
    holder.setReuseAddress(true);
    holder.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
    return holder.getLocalPort();
  }

  public static void main(String[] args) throws ReflectiveOperationException {
    try (Group world = Weft.init()) {
      for (Method scenario : scenariosOf(Class.forName(args[0]))) {
        System.out.println("BEGIN " + scenario.getName());
        try {
          runOn(world.split(0, 0), scenario);
          runOn(world.split(world.rank() / 2, 0), scenario);
          System.out.println("PASSED " + scenario.getName());
        } catch (InvocationTargetException e) {
          e.getCause().printStackTrace(System.out);
          world.abort();
          return;
        }
      }
    }
  }

  private static void runOn(Group group, Method scenario) throws ReflectiveOperationException {
    try (group) {
      if (group.size() >= scenario.getAnnotation(Scenario.class).leastRanks()) {
        scenario.invoke(null, group);
      }
    }
  }

  private static void requirePassed(String name, List<ChildProcess.Outcome> outcomes) {
    List<String> ends =
        outcomes.stream()
            .map(ChildProcess.Outcome::output)
            .map(output -> output.substring(Math.max(0, output.lastIndexOf("BEGIN "))))
            .toList();
    for (ChildProcess.Outcome outcome : outcomes) {
      assertThat(outcome.output().lines())
          .withFailMessage("%s did not pass. The ranks ended with:%n%s", name, ends)
          .contains("PASSED " + name);
      outcome.succeeded();
    }
  }

  private static List<Method> scenariosOf(Class<?> scenarios) {
    return Arrays.stream(scenarios.getDeclaredMethods())
        .filter(method -> method.isAnnotationPresent(Scenario.class))
        .filter(method -> method.getName().matches(ONLY))
        .sorted(Comparator.comparing(Method::getName))
        .toList();
  }
}
