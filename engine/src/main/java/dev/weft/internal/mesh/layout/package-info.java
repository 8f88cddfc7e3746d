/**
 * The default arrangement of devices, which equals that of AXLearn's {@code create_device_mesh}.
 */
package dev.weft.internal.mesh.layout;
