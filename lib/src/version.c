#include <packmin/reduce.h>

int pkm_version(void) { return PKM_VERSION; }
