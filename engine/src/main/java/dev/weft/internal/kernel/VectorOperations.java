package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.type.TypeDescriptor;
import java.util.Arrays;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/** The Vector API's names for a reduction. Only loaded once the module is known to be present. */
final class VectorOperations {
  static final VectorShape SHAPE = VectorShape.preferredShape();

  private VectorOperations() {}

  static int bits() {
    return SHAPE.vectorBitSize();
  }

  /** The lanes that hold a type. The element type is erased, so that one template serves all. */
  static VectorSpecies<Object> species(DType type) {
    return species(type, bits() / Byte.SIZE);
  }

  /** The same, in a vector of so many bytes. */
  @SuppressWarnings("unchecked")
  static VectorSpecies<Object> species(DType type, int bytes) {
    Class<?> lane = TypeDescriptor.of(type).storage();
    return (VectorSpecies<Object>)
        VectorSpecies.of(lane, VectorShape.forBitSize(bytes * Byte.SIZE));
  }

  static VectorOperators.Binary operator(ReduceOp op) {
    return switch (op) {
      case SUM, AVG -> VectorOperators.ADD;
      case PROD -> VectorOperators.MUL;
      case MIN -> VectorOperators.MIN;
      case MAX -> VectorOperators.MAX;
      case BAND -> VectorOperators.AND;
      case BOR -> VectorOperators.OR;
      case BXOR -> VectorOperators.XOR;
    };
  }

  /** The canonical NaN in every lane; zeros for integer lanes. */
  static Vector<Object> nan(VectorSpecies<Object> species) {
    int lanes = species.length();
    Class<?> lane = species.elementType();
    if (lane == float.class) {
      float[] values = new float[lanes];
      Arrays.fill(values, Float.NaN);
      return species.fromArray(values, 0);
    } else if (lane == double.class) {
      double[] values = new double[lanes];
      Arrays.fill(values, Double.NaN);
      return species.fromArray(values, 0);
    }
    return species.zero();
  }
}
