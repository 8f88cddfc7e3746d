/**
 * The reference layout of a mesh, which equals that of AXLearn's {@code create_device_mesh}. It
 * uses {@code dev.weft.topology} and {@code text}.
 *
 * <p>A <em>granule</em> is a set of devices joined by fast links: a slice on TPU, and a process
 * elsewhere. The <em>ICI</em> shape is the part of a mesh's shape that lies inside a granule, and
 * the <em>DCN</em> shape is the part across granules. A <em>box</em> is a slice whose chips fill a
 * grid, and the axes of that grid are the <em>physical</em> ones.
 */
package dev.weft.internal.mesh.layout;
