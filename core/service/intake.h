/* Reading a request, which is one line of JSON. */
#pragma once

#include "core/service/job.h"
#include "core/service/rowset.h"

/* Adds its rows, each with its number, to `rows`, which is NULL if the job has no input. It
 * overwrites the `params` that it sets, with text in `arena`. Fails with EINVAL, naming the row and
 * the column, or with EFBIG. */
int intake_read(const struct job *job, struct slice request, struct rowset *rows,
                struct datum *params, struct arena *arena, struct error *error);

/* Fails with EFBIG if a stage's rows take more memory than the job allows. */
int intake_check_size(const struct job *job, const struct rowset *rows, struct error *error);
