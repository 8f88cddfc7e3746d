/** Runs several ranks as threads of one JVM, for the tests of programs that use Weft. */
package dev.weft.testing;
