/**
 * The flight recorder. It keeps a rank's latest calls in a ring buffer, and writes them as a dump
 * after a failure or on request. It uses {@code recorder.dump} for the files, and also {@code
 * call}, {@code config}, {@code io} and {@code text}.
 */
package dev.weft.internal.recorder;
