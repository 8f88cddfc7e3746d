package dev.weft.spi;

import dev.weft.Config;
import dev.weft.Group;

/** How {@link dev.weft.Weft} reaches the runtime without importing it. Not exported. */
public interface GroupFactory {
  /** Joins the job that {@code config} describes and returns its world group. */
  Group join(Config config);
}
