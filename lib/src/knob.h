#include <stdlib.h>
static inline double T(const char *name, double d) {
  const char *s = getenv(name);
  return s ? atof(s) : d;
}
