/** What a dump holds, and its two encodings: PyTorch's pickle and JSON. */
package dev.weft.internal.recorder.dump;
