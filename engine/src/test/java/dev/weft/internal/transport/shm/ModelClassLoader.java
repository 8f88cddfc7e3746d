package dev.weft.internal.transport.shm;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Loads this package again, with the loads, stores, copies and fences of {@link ShmRingBuffer}
 * redirected to the methods of {@link MemoryModel} that have the same names.
 */
final class ModelClassLoader extends ClassLoader {
  private static final String MODEL = Type.getInternalName(MemoryModel.class);

  private final String omittedFence;
  private final List<String> fences = new ArrayList<>();

  /** The fence to leave out is one of {@link #fences}, or empty. */
  ModelClassLoader(String omittedFence) {
    super(ModelClassLoader.class.getClassLoader());
    this.omittedFence = omittedFence;
  }

  /** Names every fence in the ring's code. */
  static List<String> fences() throws ClassNotFoundException {
    ModelClassLoader loader = new ModelClassLoader("");
    loader.loadClass(ShmRingBuffer.class.getName());
    return loader.fences;
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith(ShmRingBuffer.class.getPackageName() + ".")) {
      return super.loadClass(name, resolve);
    }
    Class<?> loaded = findLoadedClass(name);
    if (loaded != null) {
      return loaded;
    }
    try (InputStream file = getResourceAsStream(name.replace('.', '/') + ".class")) {
      byte[] code = file.readAllBytes();
      code = name.equals(ShmRingBuffer.class.getName()) ? redirect(code) : code;
      return defineClass(name, code, 0, code.length);
    } catch (IOException e) {
      throw new ClassNotFoundException(name, e);
    }
  }

  private byte[] redirect(byte[] code) {
    ClassWriter writer = new ClassWriter(0);
    ClassVisitor visitor =
        new ClassVisitor(Opcodes.ASM9, writer) {
          @Override
          public MethodVisitor visitMethod(
              int access, String name, String descriptor, String signature, String[] thrown) {
            return new Redirector(
                name, super.visitMethod(access, name, descriptor, signature, thrown));
          }
        };
    new ClassReader(code).accept(visitor, 0);
    return writer.toByteArray();
  }

  private final class Redirector extends MethodVisitor {
    private final String method;

    Redirector(String method, MethodVisitor next) {
      super(Opcodes.ASM9, next);
      this.method = method;
    }

    @Override
    public void visitMethodInsn(
        int opcode, String owner, String name, String descriptor, boolean onInterface) {
      if (name.endsWith("Fence")) {
        fences.add(name + " in " + method);
        if (!fences.getLast().equals(omittedFence)) {
          callModel(name, descriptor);
        }
      } else if (owner.endsWith("/SegmentCopy")) {
        callModel(name, descriptor);
      } else if (owner.equals("java/nio/ByteBuffer") && !name.equals("order")) {
        callModel(name, "(Ljava/nio/ByteBuffer;" + descriptor.substring(1));
      } else {
        super.visitMethodInsn(opcode, owner, name, descriptor, onInterface);
      }
    }

    private void callModel(String name, String descriptor) {
      super.visitMethodInsn(Opcodes.INVOKESTATIC, MODEL, name, descriptor, false);
    }
  }
}
