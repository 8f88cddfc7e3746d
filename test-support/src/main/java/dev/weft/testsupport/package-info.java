/**
 * Starts JVMs and other processes, and builds the GPU doubles, for the tests of every module. It
 * uses only the JDK.
 */
package dev.weft.testsupport;
