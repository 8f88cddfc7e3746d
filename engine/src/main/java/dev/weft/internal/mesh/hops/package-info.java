/**
 * Counts how far the rings of a mesh travel, and searches for layouts with shorter ones. A
 * <em>ring</em> visits the devices along one axis and returns to the first, and a <em>hop</em> is
 * one physical link on its way. This package uses {@code mesh.layout} and {@code
 * dev.weft.topology}.
 */
package dev.weft.internal.mesh.hops;
