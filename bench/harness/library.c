/* Finds Packmin's functions in the build that is linked in, or in a shared library. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "bench/harness/harness.h"

#define LINKED(function) function,
const library LINKED_LIBRARY = {EACH_LIBRARY_FUNCTION(LINKED) EACH_LATER_FUNCTION(LINKED)};

static void *find_function(void *handle, const char *name) {
  void *function = dlsym(handle, name);
  if (!function) errx(2, "%s", dlerror());
  return function;
}

const library *load_library(const char *path) {
  /* Given a bare name, dlopen would search the system, or hand back another build with that soname. */
  char full_path[PATH_MAX];
  library *loaded = malloc(sizeof *loaded);
  if (!loaded || !realpath(path, full_path)) err(2, "%s", path);
  void *handle = dlopen(full_path, RTLD_NOW | RTLD_LOCAL);
  if (!handle) errx(2, "%s", dlerror());
#define LOAD(function) *(void **)&loaded->function = find_function(handle, #function);
  EACH_LIBRARY_FUNCTION(LOAD)
#define LOAD_IF_THERE(function) *(void **)&loaded->function = dlsym(handle, #function);
  EACH_LATER_FUNCTION(LOAD_IF_THERE)
  return loaded;
}
