/** Generated bindings to the native libraries that Weft can use. Not an API. */
module dev.weft.bindings {}
