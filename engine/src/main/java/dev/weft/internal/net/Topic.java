package dev.weft.internal.net;

import org.jspecify.annotations.Nullable;

/**
 * Names one stream of control messages, or one data connection, between two members.
 *
 * @param service the part of Weft that uses it, such as {@code "shm"}
 * @param id a number that tells that service's topics apart
 */
public record Topic(String service, long id) {
  // Written out because a record's own methods are slow to link at start-up.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Topic topic && id == topic.id && service.equals(topic.service);
  }

  @Override
  public int hashCode() {
    return (31 * service.hashCode()) + Long.hashCode(id);
  }
}
