package dev.weft;

import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The immutable settings of one rank. Every setting has an environment variable, and a value given
 * here wins over it. Values are checked by {@link Weft#init(Config)}.
 */
public final class Config {
  private static final String TOKEN = "WEFT_TOKEN";

  private final Map<String, String> variables;

  /** Empty if there is none. No method returns it: the runtime reads this field by its name. */
  private final String token;

  private final @Nullable SideChannel sideChannel;

  private Config(Map<String, String> variables, @Nullable SideChannel sideChannel) {
    this.token = Objects.requireNonNullElse(variables.remove(TOKEN), "");
    this.variables = Map.copyOf(variables);
    this.sideChannel = sideChannel;
  }

  /** {@return a builder that starts from this process's environment} */
  public static Builder builder() {
    return new Builder(System.getenv());
  }

  /** {@return a builder that starts from these settings, the token included} */
  public Builder toBuilder() {
    Map<String, String> all = new HashMap<>(variables);
    all.put(TOKEN, token);
    Builder builder = new Builder(all);
    builder.sideChannel = sideChannel;
    return builder;
  }

  /**
   * {@return the environment, with each explicit setting laid over its variable} {@code WEFT_TOKEN}
   * is left out, so the result is no way to copy settings; {@link #toBuilder} is.
   */
  public Map<String, String> variables() {
    return variables;
  }

  /** {@return the caller's all-gather, if one replaces the coordinator} */
  public Optional<SideChannel> sideChannel() {
    return Optional.ofNullable(sideChannel);
  }

  /** Collects settings. Not safe for use by several threads. */
  public static final class Builder {
    private final Map<String, String> explicit = new HashMap<>();
    private Map<String, String> environment;
    private @Nullable SideChannel sideChannel;

    private Builder(Map<String, String> environment) {
      this.environment = environment;
    }

    /**
     * Replaces the environment from which unset values come.
     *
     * @param variables the variables to read; an empty map ignores the process's own
     * @return this builder
     */
    public Builder environment(Map<String, String> variables) {
      environment = Map.copyOf(required(variables, "the environment"));
      return this;
    }

    /**
     * Sets any setting by the name of its variable.
     *
     * @param variable a name such as {@code WEFT_TCP_STRIPES}
     * @param value the text that the variable would hold
     * @return this builder
     */
    public Builder set(String variable, String value) {
      explicit.put(required(variable, "the variable's name"), required(value, variable));
      return this;
    }

    /**
     * Sets {@code WEFT_RANK}.
     *
     * @param rank this rank, from 0
     * @return this builder
     */
    public Builder rank(int rank) {
      return set("WEFT_RANK", Integer.toString(rank));
    }

    /**
     * Sets {@code WEFT_WORLD_SIZE}.
     *
     * @param worldSize the number of ranks in the job
     * @return this builder
     */
    public Builder worldSize(int worldSize) {
      return set("WEFT_WORLD_SIZE", Integer.toString(worldSize));
    }

    /**
     * Sets {@code WEFT_COORDINATOR}.
     *
     * @param hostAndPort where rank 0 listens, as {@code host:port} or {@code [IPv6]:port}
     * @return this builder
     */
    public Builder coordinator(String hostAndPort) {
      return set("WEFT_COORDINATOR", hostAndPort);
    }

    /**
     * Lets the ranks find each other through the caller's all-gather, with no coordinator.
     *
     * @param channel the all-gather
     * @return this builder
     */
    public Builder sideChannel(SideChannel channel) {
      sideChannel = required(channel, "the side channel");
      return this;
    }

    /**
     * Sets {@code WEFT_TRANSPORT}.
     *
     * @param name {@code auto} (the default), {@code shm}, {@code tcp} or {@code verbs}
     * @return this builder
     */
    public Builder transport(String name) {
      return set("WEFT_TRANSPORT", name);
    }

    /**
     * Sets {@code WEFT_TIMEOUT}.
     *
     * @param timeout how long the start-up, or a call, may wait for a peer; 10 minutes by default
     * @return this builder
     */
    public Builder timeout(Duration timeout) {
      return set("WEFT_TIMEOUT", required(timeout, "the timeout").toMillis() + "ms");
    }

    /**
     * Sets {@code WEFT_LIVENESS}.
     *
     * @param limit how long a peer may be silent, as in a garbage collection, before it is lost
     * @return this builder
     */
    public Builder liveness(Duration limit) {
      return set("WEFT_LIVENESS", required(limit, "the liveness limit").toMillis() + "ms");
    }

    /**
     * Sets {@code WEFT_TOKEN}. Without one, or with a blank one, the ranks share a random secret
     * through the side channel if there is one, and otherwise use the file {@code ~/.weft-token}.
     *
     * @param token the secret that every member must prove; it is never sent
     * @return this builder
     */
    public Builder token(String token) {
      return set(TOKEN, token);
    }

    /**
     * Sets {@code WEFT_REPRODUCIBLE}.
     *
     * @param reproducible whether every transport, topology and size must give the canonical result
     * @return this builder
     */
    public Builder reproducible(boolean reproducible) {
      return set("WEFT_REPRODUCIBLE", reproducible ? "1" : "0");
    }

    /**
     * Sets {@code WEFT_TRACE_DIR}.
     *
     * @param folder where the flight recorder is written on a failure
     * @return this builder
     */
    public Builder traceDir(Path folder) {
      return set("WEFT_TRACE_DIR", required(folder, "the trace folder").toString());
    }

    /** {@return the settings as they stand now} */
    public Config build() {
      Map<String, String> variables = new HashMap<>(environment);
      variables.putAll(explicit);
      return new Config(variables, sideChannel);
    }

    private static <T> T required(@Nullable T value, String what) {
      if (value == null) {
        throw new IllegalArgumentException(
            what + " is null; leave the setting out for its default");
      }
      return value;
    }
  }
}
