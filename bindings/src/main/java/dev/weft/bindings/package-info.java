/**
 * Finds and opens the system libraries that the generated bindings call, and says what to install
 * if one is missing. It uses only the JDK.
 */
package dev.weft.bindings;
