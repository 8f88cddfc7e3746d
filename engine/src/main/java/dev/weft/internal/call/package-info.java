/**
 * What a call is: its operation, its arguments and their checks, the kind of memory that it uses,
 * and the signature on which all ranks must agree. Nothing here communicates.
 *
 * <p>It may use the public API package, {@code type}, {@code memory} and {@code text}.
 */
package dev.weft.internal.call;
