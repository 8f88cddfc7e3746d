/**
 * Shows a mesh as text, JSON or SVG for {@code weft mesh}. It uses the other mesh packages, {@code
 * dev.weft.topology}, {@code json} and {@code text}, and nothing in the engine uses it.
 */
package dev.weft.internal.mesh.report;
