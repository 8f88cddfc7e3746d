package dev.weft.bundle;

import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Pattern;

/**
 * Chooses the variables that steps get. A step on this host gets only known ones, so it can neither
 * join the job of a scheduler around it nor print one of the user's secrets into the report.
 */
final class StepEnvironment {
  private static final Pattern HARMLESS =
      Pattern.compile(
          "PATH|HOME|USER|LOGNAME|LANG|LC_\\w+|LD_LIBRARY_PATH|XDG_CACHE_HOME|CC"
              + "|PYTHON(PATH|HOME|USERBASE)|GLOO_PYTHON|OPENMPI_HOME|MPICH_HOME|OPAL_PREFIX"
              + "|CUDA_(VISIBLE_DEVICES|DEVICE_ORDER|MODULE_LOADING)"
              + "|NCCL_(DEBUG|ALGO|PROTO|(P2P|SHM|IB|NVLS|CUMEM)_\\w+)|WEFT_NCCL_LIBRARY"
              + "|TPU_(LIBRARY_PATH|ACCELERATOR_TYPE|CHIPS_PER_HOST_BOUNDS)"
              + "|WEFT_VERBS_(?!MATRIX|RING|DEVICE)\\w+|IBV_DRIVERS|RDMAV_DRIVERS");

  /** A JVM prints the last three as it starts. */
  private static final Pattern NOT_FOR_HOSTS =
      Pattern.compile("WEFT_TOKEN|JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS|_JAVA_OPTIONS");

  /** Without these, libtpu asks the cloud's metadata server and waits for its slice's hosts. */
  private static final Map<String, String> TPUS_OF_THIS_HOST =
      Map.of(
          "TPU_SKIP_MDS_QUERY", "1",
          "TPU_HOST_BOUNDS", "1,1,1",
          "TPU_WORKER_ID", "0",
          "TPU_WORKER_HOSTNAMES", "localhost");

  private final Map<String, String> user;
  private final Map<String, String> added = new HashMap<>();

  StepEnvironment(Map<String, String> user) {
    this.user = user;
    // Otherwise a job would make a token file in the user's home.
    added.put("WEFT_TOKEN", UUID.randomUUID().toString());
    added.put("NCCL_SOCKET_IFNAME", "lo");
  }

  /** The value that a step on this host gets, or an empty string. */
  String get(String name) {
    return onThisHost().getOrDefault(name, "");
  }

  /** Gives a variable to the steps on this host. */
  void set(String name, String value) {
    added.put(name, value);
  }

  Map<String, String> onThisHost() {
    Map<String, String> variables = new HashMap<>(user);
    variables.keySet().removeIf(HARMLESS.asMatchPredicate().negate());
    variables.putAll(added);
    variables.putAll(TPUS_OF_THIS_HOST);
    return variables;
  }

  /** Lets libtpu reach its slice as the user has set it up. */
  Map<String, String> onTpuSlice() {
    Map<String, String> variables = onThisHost();
    variables.keySet().removeAll(TPUS_OF_THIS_HOST.keySet());
    user.keySet().stream()
        .filter(name -> name.startsWith("TPU_"))
        .forEach(name -> variables.putIfAbsent(name, user.get(name)));
    return variables;
  }

  /** Whatever ssh needs is there, and so are the user's settings of Weft. */
  Map<String, String> acrossHosts() {
    Map<String, String> variables = new HashMap<>(user);
    variables.keySet().removeIf(NOT_FOR_HOSTS.asMatchPredicate());
    return variables;
  }
}
