/**
 * Arranges devices into named axes and makes a group for each. Start at {@link
 * dev.weft.mesh.DeviceMesh}.
 */
package dev.weft.mesh;
