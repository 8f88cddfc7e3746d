/**
 * The one description of each element type, which kernels, algorithms and signatures consult.
 *
 * <p>It uses only the API package.
 */
package dev.weft.internal.type;
