/** Runs several ranks as threads of one JVM, for the tests of programs that use Weft. */
// It may use the API, and the internal packages config, control, group and transport.
package dev.weft.testing;
