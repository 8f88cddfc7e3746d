/** Generated bindings to the native libraries that Weft can use. Not an API. */
module dev.weft.bindings {
  exports dev.weft.bindings to
      dev.weft;
  exports dev.weft.bindings.generated.cuda to
      dev.weft;
  exports dev.weft.bindings.generated.nccl to
      dev.weft;
  exports dev.weft.bindings.generated.nvml to
      dev.weft;
  exports dev.weft.bindings.generated.pjrt to
      dev.weft;
  exports dev.weft.bindings.generated.verbs to
      dev.weft;
}
