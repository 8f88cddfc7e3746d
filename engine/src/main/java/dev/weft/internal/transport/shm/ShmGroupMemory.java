package dev.weft.internal.transport.shm;

import dev.weft.WeftException;
import dev.weft.internal.memory.Mapping;
import dev.weft.internal.memory.PeerMemory;
import dev.weft.internal.memory.ProcessId;
import dev.weft.internal.memory.SharedFile;
import dev.weft.internal.os.Pages;
import dev.weft.internal.transport.GroupMemory;
import dev.weft.internal.transport.PeerTable;
import dev.weft.internal.transport.Window;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The memory of a group of processes on this host. Members are named by their world ranks. */
final class ShmGroupMemory implements GroupMemory {
  private final int rank;
  private final PeerTable<ProcessId> processes;
  private @Nullable PeerMemory[] arenas = {};
  private @Nullable SharedFile created;
  private @Nullable Mapping joined;
  private @Nullable Exception shortage;

  ShmGroupMemory(int rank, PeerTable<ProcessId> processes) {
    this.rank = rank;
    this.processes = processes;
  }

  @Override
  public int member() {
    return rank;
  }

  @Override
  public long create(long bytes) {
    try {
      created = SharedFile.createEmpty(bytes);
    } catch (WeftException e) {
      shortage = e;
      return Window.NONE;
    }
    return created == null ? Window.NONE : created.handle();
  }

  @Override
  public @Nullable MemorySegment join(int creator, long handle, long partOffset, long partBytes) {
    try {
      joined = SharedFile.join(process(creator), handle, partOffset, partBytes);
      return Pages.at(joined.address(), joined.byteSize());
    } catch (IOException e) {
      shortage = e;
      return null;
    }
  }

  @Override
  public void reportShortage() {
    if (shortage != null) {
      System.getLogger("dev.weft")
          .log(
              Level.WARNING,
              "Rank "
                  + rank
                  + " has no room for shared stages, so one of its groups uses a link for each pair"
                  + " of ranks, which is slower and takes more memory. "
                  + shortage.getMessage()
                  + ". Once there is room, a new group from split() gets stages");
    }
  }

  @Override
  public void withdraw() {
    SharedFile file = created;
    created = null;
    if (file != null) {
      file.close();
    }
  }

  @Override
  public MemorySegment view(int owner, long handle) {
    if (owner >= arenas.length) {
      arenas = Arrays.copyOf(arenas, 2 * owner + 1);
    }
    PeerMemory memory = arenas[owner];
    if (memory == null) {
      memory = PeerMemory.acquire(process(owner));
      arenas[owner] = memory;
    }
    try {
      return memory.sparseView(handle);
    } catch (IOException e) {
      throw ShmWindow.unmappable(owner, e);
    }
  }

  @Override
  public void close() {
    withdraw();
    Mapping mapping = joined;
    joined = null;
    if (mapping != null) {
      mapping.unmap();
    }
    for (int owner = 0; owner < arenas.length; owner++) {
      PeerMemory memory = arenas[owner];
      arenas[owner] = null;
      if (memory != null) {
        memory.release();
      }
    }
  }

  private ProcessId process(int member) {
    return Objects.requireNonNull(processes.get(member));
  }
}
