/** Starts JVMs and other processes for the tests of every module. It uses only the JDK. */
package dev.weft.testsupport;
