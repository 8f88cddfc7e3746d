package dev.weft.internal.transport;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One rank's access to the memory of a group on one host, with no link to each member. It offers
 * one file that all members map, and views of their arenas. One thread at a time may use it.
 */
public interface GroupMemory extends AutoCloseable {
  /** The number by which the other members name this one here. */
  int member();

  /**
   * Makes the group's file, as yet without pages. One member calls this.
   *
   * @return its handle, or {@link Window#NONE} if there is no room for it
   */
  long create(long bytes);

  /**
   * Maps all of the file, and puts this rank's own pages under one part of it. The mapping lasts
   * until {@link #close}, whatever becomes of the other members.
   *
   * @return null if the file is gone, or there is no room for the part
   */
  @Nullable MemorySegment join(int creator, long handle, long partOffset, long partBytes);

  /**
   * Logs why this rank could not create or join the file, if it could not. It is called once all
   * members have tried, because a file is also gone if its creator has failed.
   */
  void reportShortage();

  /** Lets nobody else join the file, if this rank made it. */
  void withdraw();

  /**
   * Like {@link Window#view}, for a rank that reads a small part of the memory. Nothing tells it
   * here whether the owner has given up meanwhile.
   */
  MemorySegment view(int owner, long handle);

  /** Repeating it is harmless. */
  @Override
  void close();
}
