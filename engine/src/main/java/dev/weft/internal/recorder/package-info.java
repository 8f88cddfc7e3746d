/** The ring of a rank's latest calls, and the triggers that write it to disk. */
package dev.weft.internal.recorder;
