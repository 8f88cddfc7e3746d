/** Shows a mesh as text, JSON or SVG. */
package dev.weft.internal.mesh.report;
