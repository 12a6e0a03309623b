// cuDNN keeps NVRTC's messages to itself. Loaded through LD_AUDIT, this stands between the two, and
// writes the log of a program that does not compile to the file that DNNFUZZ_NVRTC_LOG names. It
// uses only NVRTC's public functions, and changes no result.
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int Compile(void* program, int count, const char* const* options);
typedef int GetLogSize(void* program, size_t* size);
typedef int GetLog(void* program, char* log);

static Compile* compile;
static GetLogSize* get_log_size;
static GetLog* get_log;

static int compile_and_tell(void* program, int count, const char* const* options) {
  const int status = compile(program, count, options);
  size_t size = 0;
  if (status == 0 || !get_log_size || !get_log || get_log_size(program, &size) != 0) return status;
  char* log = calloc(size + 1, 1);
  FILE* file = fopen(getenv("DNNFUZZ_NVRTC_LOG"), "w");
  if (log && file && get_log(program, log) == 0) fputs(log, file);
  if (file) fclose(file);
  free(log);
  return status;
}

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map* map, Lmid_t space, uintptr_t* cookie) {
  return strstr(map->l_name, "libnvrtc") ? LA_FLG_BINDTO : 0;
}

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned index, uintptr_t* from, uintptr_t* to,
                       unsigned* flags, const char* name) {
  if (strcmp(name, "nvrtcGetProgramLogSize") == 0) get_log_size = (GetLogSize*)symbol->st_value;
  if (strcmp(name, "nvrtcGetProgramLog") == 0) get_log = (GetLog*)symbol->st_value;
  if (strcmp(name, "nvrtcCompileProgram") != 0) return symbol->st_value;
  compile = (Compile*)symbol->st_value;
  return (uintptr_t)compile_and_tell;
}
