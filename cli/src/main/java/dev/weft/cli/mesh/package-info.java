/**
 * {@code weft mesh} and {@code weft topology}. They use the engine's mesh and topology packages,
 * and {@code console}.
 */
package dev.weft.cli.mesh;
