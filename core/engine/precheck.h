/* The outcome of checking a source or a target: the text of a `precheck` file. */
#pragma once

#include "core/base/error.h"

struct precheck {
    GString *text;
    unsigned failures;
    struct error first_failure;
};

struct precheck *precheck_new(void);
void precheck_free(struct precheck *precheck);

typedef struct precheck precheck_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(precheck_t, precheck_free)

void precheck_pass(struct precheck *precheck, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Something that the user should know, and that stops nothing. */
void precheck_note(struct precheck *precheck, const char *format, ...) G_GNUC_PRINTF(2, 3);
void precheck_fail(struct precheck *precheck, const struct error *failure);

/* Fails with the first failure, if there is one. */
int precheck_result(const struct precheck *precheck, struct error *error);
