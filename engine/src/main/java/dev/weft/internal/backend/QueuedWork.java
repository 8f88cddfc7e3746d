package dev.weft.internal.backend;

import dev.weft.Work;
import org.jspecify.annotations.Nullable;

/** The {@link Work} of an asynchronous call, as a back end sees it. */
public interface QueuedWork extends Work {
  /** Null once the call is done, or if no back end could accept it. */
  @Nullable BackendCall call();
}
