/**
 * JMH benchmarks of the kernels, the collectives, the recorder and the meshes. They run on the
 * class path, and may use the engine's internal packages.
 */
package dev.weft.jmh;
