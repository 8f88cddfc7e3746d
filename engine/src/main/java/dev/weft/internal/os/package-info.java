/**
 * What the engine needs from the operating system and the JVM: system calls, mappings, {@code
 * /proc}, control groups, the floating-point mode, and help when the heap or another resource runs
 * out.
 *
 * <p>It uses no other package of Weft.
 */
package dev.weft.internal.os;
