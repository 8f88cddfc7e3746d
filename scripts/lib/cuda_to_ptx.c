/* Compiles CUDA C from standard input to PTX on standard output. The arguments are NVRTC's options. */
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  char *source = NULL;
  size_t size = 0;
  nvrtcProgram program;
  if (getdelim(&source, &size, 0, stdin) < 0) return 1;
  if (nvrtcCreateProgram(&program, source, "stdin.cu", 0, NULL, NULL) != NVRTC_SUCCESS) return 1;
  int failed = nvrtcCompileProgram(program, argc - 1, (const char **)argv + 1) != NVRTC_SUCCESS;
  (failed ? nvrtcGetProgramLogSize : nvrtcGetPTXSize)(program, &size);
  char *text = malloc(size);
  (failed ? nvrtcGetProgramLog : nvrtcGetPTX)(program, text);
  fputs(text, failed ? stderr : stdout);
  return failed;
}
