/** Counts the hops of a mesh's rings, and finds layouts with fewer. */
package dev.weft.internal.mesh.hops;
