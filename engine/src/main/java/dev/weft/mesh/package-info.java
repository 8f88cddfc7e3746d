/**
 * Arranges devices into named axes and makes a group for each. Start at {@link
 * dev.weft.mesh.DeviceMesh}.
 *
 * <p>This package is built on {@link dev.weft.Group} and {@link dev.weft.topology}. No collective
 * depends on it.
 */
package dev.weft.mesh;
