package dev.weft.internal.discovery;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.bindings.NativeLibrary;
import dev.weft.bindings.generated.pjrt.PJRT_Api;
import dev.weft.bindings.generated.pjrt.PJRT_Api_Version;
import dev.weft.bindings.generated.pjrt.PJRT_Error_Destroy;
import dev.weft.bindings.generated.pjrt.PJRT_Error_Destroy_Args;
import dev.weft.bindings.generated.pjrt.PJRT_Error_GetCode_Args;
import dev.weft.bindings.generated.pjrt.PJRT_Error_Message;
import dev.weft.bindings.generated.pjrt.PJRT_Error_Message_Args;
import dev.weft.bindings.generated.pjrt.PJRT_Plugin_Initialize;
import dev.weft.bindings.generated.pjrt.Pjrt;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/** A loaded PJRT plugin: its table of functions, and the convention for calling them. */
final class PjrtPlugin {
  /** The tables of the plugins that have been initialised, which a process may do only once. */
  private static final Set<Long> INITIALISED = new HashSet<>();

  private final Path file;
  private final MemorySegment table;
  private final Arena arena;

  /** Loads and initialises a plugin. The arena will hold the arguments of calls. */
  PjrtPlugin(Path file, Arena arena) {
    this.file = file;
    this.arena = arena;
    MemorySegment start = getApi(NativeLibrary.entryPoint(file, "GetPjrtApi"));
    if (start.address() == 0) {
      throw new IllegalStateException(file + ": GetPjrtApi returned no table");
    }
    table = start.reinterpret(PJRT_Api.struct_size(start.reinterpret(Long.BYTES)));
    if (table.byteSize() < PJRT_Api.PJRT_Error_Destroy$offset()
        || PJRT_Api_Version.major_version(PJRT_Api.pjrt_api_version(table))
            != Pjrt.PJRT_API_MAJOR()) {
      throw new IllegalStateException(
          file + " has PJRT API " + version() + ", and Weft needs " + Pjrt.PJRT_API_MAJOR() + ".x");
    }
    synchronized (INITIALISED) {
      if (!INITIALISED.contains(table.address())) {
        call(PjrtFunction.INITIALIZE, _ -> {});
        INITIALISED.add(table.address());
      }
    }
  }

  /** Calls a function whose one input is the object that it works on, and returns its struct. */
  MemorySegment callOn(PjrtFunction function, MemorySegment object) {
    return call(function, arguments -> setObject(arguments, object));
  }

  /** Calls a function with the inputs that {@code fill} sets, and returns its struct. */
  MemorySegment call(PjrtFunction function, Consumer<MemorySegment> fill) {
    MemorySegment arguments = arguments(function);
    fill.accept(arguments);
    MemorySegment error = invoke(function, arguments);
    if (error.address() != 0) {
      throw new IllegalStateException(file + ": " + function.field + " failed " + consume(error));
    }
    return arguments;
  }

  /** Describes an error object, and frees it. */
  private String consume(MemorySegment error) {
    try {
      MemorySegment message = arguments(PjrtFunction.ERROR_MESSAGE);
      setObject(message, error);
      PJRT_Error_Message.invoke(address(PjrtFunction.ERROR_MESSAGE), message);
      String text =
          NamedValues.text(
              PJRT_Error_Message_Args.message(message),
              PJRT_Error_Message_Args.message_size(message));
      MemorySegment code = arguments(PjrtFunction.ERROR_CODE);
      setObject(code, error);
      MemorySegment another = invoke(PjrtFunction.ERROR_CODE, code);
      if (another.address() != 0) {
        destroy(another);
        return "with: " + text;
      }
      return "with code " + PJRT_Error_GetCode_Args.code(code) + ": " + text;
    } finally {
      destroy(error);
    }
  }

  private void destroy(MemorySegment error) {
    MemorySegment arguments = arguments(PjrtFunction.ERROR_DESTROY);
    setObject(arguments, error);
    PJRT_Error_Destroy.invoke(address(PjrtFunction.ERROR_DESTROY), arguments);
  }

  private MemorySegment invoke(PjrtFunction function, MemorySegment arguments) {
    // All functions that can fail have this one's signature.
    return PJRT_Plugin_Initialize.invoke(address(function), arguments);
  }

  private MemorySegment arguments(PjrtFunction function) {
    MemorySegment arguments = arena.allocate(Math.ceilDiv(function.structSize, 8) * 8L, 8);
    arguments.set(JAVA_LONG, 0, function.structSize);
    return arguments;
  }

  /** The object follows the size and the extension pointer in every struct that has one. */
  private static void setObject(MemorySegment arguments, MemorySegment object) {
    arguments.set(ADDRESS, PJRT_Error_Destroy_Args.error$offset(), object);
  }

  /** An older plugin's table is shorter, and any plugin may leave a function out. */
  private MemorySegment address(PjrtFunction function) {
    long offset = PJRT_Api.layout().byteOffset(PathElement.groupElement(function.field));
    if (offset + ADDRESS.byteSize() > table.byteSize()
        || table.get(ADDRESS, offset).address() == 0) {
      throw new IllegalStateException(
          file + " (PJRT API " + version() + ") lacks " + function.field + "; use a newer plugin");
    }
    return table.get(ADDRESS, offset);
  }

  private String version() {
    if (table.byteSize() < PJRT_Api.PJRT_Error_Destroy$offset()) {
      return "without a version";
    }
    MemorySegment version = PJRT_Api.pjrt_api_version(table);
    return PJRT_Api_Version.major_version(version) + "." + PJRT_Api_Version.minor_version(version);
  }

  private static MemorySegment getApi(MemorySegment function) {
    try {
      return (MemorySegment)
          Linker.nativeLinker()
              .downcallHandle(function, FunctionDescriptor.of(ADDRESS))
              .invokeExact();
    } catch (Throwable e) {
      throw new IllegalStateException("GetPjrtApi cannot be called", e);
    }
  }
}
