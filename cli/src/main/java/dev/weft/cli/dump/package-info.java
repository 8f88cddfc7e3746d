/**
 * Finds and reads the flight recorder dumps of Weft and of PyTorch, and exports them for PyTorch's
 * analyzer. A dump may be damaged or hostile, so every reader limits its memory and its work. The
 * result is the model in the engine's {@code recorder.dump}. This package uses no other of the
 * command.
 */
package dev.weft.cli.dump;
