/* A request's result as JSON, made row by row. */
#pragma once

#include "core/service/job.h"

enum result_form {
    RESULT_WHOLE, /* one value, as in a reply */
    RESULT_LINES, /* a line a row */
    RESULT_UNSEEN
};

struct result {
    const struct job *job;
    enum result_form form;
    GString *text;
    size_t rows;
    bool is_cut; /* the text has only the rows that fit */
};

void result_start(struct result *result);
/* Fails with EFBIG at the row that does not fit. */
int result_add(struct result *result, const struct datum *row, struct error *error);
/* Fails if there are more rows than the shape has room for. */
int result_finish(struct result *result, struct error *error);
