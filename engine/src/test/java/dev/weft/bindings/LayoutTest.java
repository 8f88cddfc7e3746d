package dev.weft.bindings;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.PaddingLayout;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every generated size, alignment, offset and constant equals what the C compiler computes. */
class LayoutTest {
  private static final Path GENERATED =
      Path.of("../bindings/src/main/java/dev/weft/bindings/generated");
  private static final Pattern TAG = Pattern.compile("\\* (struct|union) (\\w+) \\{");

  /** C expressions, and the value that the bindings give each. */
  private final Map<String, Long> expected = new LinkedHashMap<>();

  @ParameterizedTest
  @CsvSource({
    "verbs, infiniband/verbs.h, 'offsetof(struct ibv_send_wr, wr.rdma.rkey)'",
    "cuda, cuda.h, CU_STREAM_NON_BLOCKING",
    "nccl, nccl.h, 'offsetof(struct ncclConfig_v22700, blocking)'",
    "nvml, nvml.h, 'offsetof(struct nvmlPciInfo_st, busId)'",
    "pjrt, pjrt_c_api.h, 'offsetof(struct PJRT_NamedValue, int64_value)'"
  })
  void bindingsAgreeWithTheCompiler(String name, String header, String sample, @TempDir Path dir)
      throws Exception {
    List<String> flags = List.of();
    if (name.equals("verbs")) {
      NativeTools.require(
          Files.exists(Path.of("/usr/include", header)), "libibverbs-dev is not installed");
    } else {
      flags = List.of("-I" + NativeTools.headers());
    }
    for (Path source : sources(name)) {
      String simpleName = source.getFileName().toString().replace(".java", "");
      Class<?> type = Class.forName("dev.weft.bindings.generated." + name + "." + simpleName);
      expectClass(type, Files.readString(source));
    }
    assertThat(expected).containsKey(sample);
    assertThat(evaluate(header, flags, dir)).containsExactlyEntriesOf(expected);
  }

  private static List<Path> sources(String name) throws IOException {
    try (Stream<Path> files = Files.list(GENERATED.resolve(name))) {
      return files.sorted().toList();
    }
  }

  private void expectClass(Class<?> type, String source) throws ReflectiveOperationException {
    for (Method method : type.getDeclaredMethods()) {
      if (method.getName().equals("layout")) {
        GroupLayout layout = (GroupLayout) method.invoke(null);
        String cType = cType(type.getSimpleName(), source);
        expected.put("sizeof(" + cType + ")", layout.byteSize());
        expected.put("_Alignof(" + cType + ")", layout.byteAlignment());
        expectMembers(cType, "", 0, layout);
      } else if (method.getName().matches("([A-Z]|nccl[A-Z])\\w+")
          && method.getParameterCount() == 0
          && method.getReturnType() == int.class
          && !source.contains(method.getName() + "$handle")) {
        expected.put(method.getName(), (long) (int) method.invoke(null));
      }
    }
  }

  /** A struct's tag where its class is named after one, or else a typedef. */
  private static String cType(String className, String source) {
    Matcher tag = TAG.matcher(source);
    return tag.find() && tag.group(2).equals(className)
        ? tag.group(1) + " " + className
        : className;
  }

  private void expectMembers(String cType, String prefix, long base, GroupLayout group) {
    List<MemoryLayout> members = group.memberLayouts();
    for (int i = 0; i < members.size(); i++) {
      MemoryLayout member = members.get(i);
      if (member instanceof PaddingLayout) {
        continue;
      }
      long offset = base + group.byteOffset(PathElement.groupElement(i));
      Optional<String> path = member.name().filter(n -> !n.startsWith("$anon")).map(prefix::concat);
      if (path.isPresent()) {
        expected.put("offsetof(" + cType + ", " + path.get() + ")", offset);
        expected.put("sizeof(((" + cType + " *)0)->" + path.get() + ")", member.byteSize());
      }
      if (member instanceof GroupLayout nested) {
        expectMembers(cType, path.map(p -> p + ".").orElse(prefix), offset, nested);
      }
    }
  }

  private Map<String, Long> evaluate(String header, List<String> flags, Path dir) throws Exception {
    StringBuilder program = new StringBuilder("#include <stddef.h>\n#include <stdio.h>\n");
    program.append("#include <").append(header).append(">\nint main(void) {\n");
    for (String expression : expected.keySet()) {
      program.append("printf(\"%ld\\n\", (long)(").append(expression).append("));\n");
    }
    Path source = Files.writeString(dir.resolve("layout.c"), program.append("}\n"));
    Path executable = NativeTools.compile(source, dir.resolve("layout"), flags);
    List<String> values =
        ChildProcess.run(new ProcessBuilder(executable.toString())).succeeded().lines().toList();
    Map<String, Long> actual = new LinkedHashMap<>();
    for (String expression : expected.keySet()) {
      actual.put(expression, Long.parseLong(values.get(actual.size())));
    }
    return actual;
  }
}
