import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import java.lang.foreign.MemorySegment;

/** A fully connected layer, with a row of weights for each input and a last row for the bias. */
final class DenseLayer {
  private final float[][] rows;

  DenseLayer(MemorySegment weights, int inputs, int outputs) {
    rows = new float[inputs + 1][outputs];
    for (int i = 0; i <= inputs; i++) {
      MemorySegment.copy(weights, JAVA_FLOAT, 4L * i * outputs, rows[i], 0, outputs);
    }
  }

  float[] forward(float[] input) {
    float[] output = rows[input.length].clone();
    for (int i = 0; i < input.length; i++) {
      addMultiple(output, input[i], rows[i]);
    }
    return output;
  }

  /** Turns the loss's gradient at the output into that at the input. */
  float[] backward(float[] atOutput) {
    float[] atInput = new float[rows.length - 1];
    for (int i = 0; i < atInput.length; i++) {
      for (int o = 0; o < atOutput.length; o++) {
        atInput[i] += rows[i][o] * atOutput[o];
      }
    }
    return atInput;
  }

  /** Writes the gradient of the weights, as the mean over a batch. */
  void writeGradient(float[][] inputs, float[][] atOutputs, MemorySegment gradient) {
    for (int i = 0; i < rows.length; i++) {
      float[] row = new float[rows[i].length];
      for (int s = 0; s < inputs.length; s++) {
        float input = i < inputs[s].length ? inputs[s][i] : 1;
        addMultiple(row, input / inputs.length, atOutputs[s]);
      }
      MemorySegment.copy(row, 0, gradient, JAVA_FLOAT, 4L * i * row.length, row.length);
    }
  }

  private static void addMultiple(float[] sum, float factor, float[] vector) {
    if (factor != 0) {
      for (int i = 0; i < sum.length; i++) {
        sum[i] += factor * vector[i];
      }
    }
  }
}
