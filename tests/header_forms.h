/* Fills a scenario's table through the header, on CPU threads or in a kernel. */
#ifndef TESTS_HEADER_FORMS_H
#define TESTS_HEADER_FORMS_H

#include "tests/support/scenario.h"

/* Needs <packmin.h> first. */
#include "tests/header_row.h"

#ifdef __cplusplus
extern "C" {
#endif

int header_has(pkm_type type);

/* Returns the words, in host memory, and checks what the calls returned. The index is PKM_U32. `in_shared` keeps the
 * table in a block's shared memory. */
void *fill_by_header(backend on, const scenario *s, header_form form, int in_shared);

/* Returns a cudaError_t. The locks follow the words. */
int launch_header_job(const header_job *job, void *words, size_t bytes, int in_shared);

#ifdef __cplusplus
}
#endif

#endif
