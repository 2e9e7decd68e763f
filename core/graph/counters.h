/* Carries the source's sequences and auto-increment counters over to the target. */
#pragma once

#include "core/apply/job.h"

struct counter_tally {
    uint64_t set;     /* the target's that are now past the source's and past their rows */
    uint64_t missing; /* the source's that have no counterpart there */
};

int counters_carry_over(struct task *task, const struct apply_job *job, struct counter_tally *tally,
                        struct error *error);
