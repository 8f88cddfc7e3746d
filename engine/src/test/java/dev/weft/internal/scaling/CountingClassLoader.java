package dev.weft.internal.scaling;

import java.io.IOException;
import java.util.stream.Stream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Loads the algorithms, the shared-memory transport and {@link CountedJob} again, with their copies
 * and their accesses to ring buffers redirected to the {@link AccessLog}.
 */
final class CountingClassLoader extends ClassLoader {
  private static final String LOG = Type.getInternalName(AccessLog.class);

  CountingClassLoader() {
    super(CountingClassLoader.class.getClassLoader());
  }

  @Override
  protected synchronized Class<?> loadClass(String name, boolean resolve)
      throws ClassNotFoundException {
    if (Stream.of("algorithm.", "transport.shm.", "scaling.CountedJob", "scaling.HostRanks")
        .noneMatch(start -> name.startsWith("dev.weft.internal." + start))) {
      return super.loadClass(name, resolve);
    }
    Class<?> known = findLoadedClass(name);
    return known != null ? known : findClass(name);
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    ClassWriter counting = new ClassWriter(0);
    try {
      new ClassReader(name).accept(new Rewriter(counting, name.endsWith(".ShmRingBuffer")), 0);
    } catch (IOException e) {
      throw new ClassNotFoundException(name, e);
    }
    byte[] code = counting.toByteArray();
    return defineClass(name, code, 0, code.length);
  }

  private static final class Rewriter extends ClassVisitor {
    private final boolean isRing;

    Rewriter(ClassVisitor next, boolean isRing) {
      super(Opcodes.ASM9, next);
      this.isRing = isRing;
    }

    @Override
    public MethodVisitor visitMethod(int flags, String name, String type, String of, String[] ex) {
      return new MethodVisitor(api, super.visitMethod(flags, name, type, of, ex)) {
        @Override
        public void visitMethodInsn(int op, String owner, String callee, String args, boolean itf) {
          boolean word = isRing && owner.endsWith("/ByteBuffer") && callee.endsWith("Long");
          if (word || owner.endsWith("/SegmentCopy")) {
            String withReceiver = word ? args.replace("(", "(L" + owner + ";") : args;
            super.visitMethodInsn(Opcodes.INVOKESTATIC, LOG, callee, withReceiver, false);
          } else {
            super.visitMethodInsn(op, owner, callee, args, itf);
          }
        }
      };
    }
  }
}
