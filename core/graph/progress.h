/* How far an applier has got: its `status` and `position`. */
#pragma once

#include "core/apply/job.h"

/* The figures of one applier, or of several together. */
struct apply_progress {
    uint64_t backlog_events;
    int64_t delay; /* the longest */
    uint64_t rows_per_second;

    bool is_copying;
    uint64_t tables_to_copy;
    uint64_t tables_copied;
    uint64_t rows_copied;
    uint64_t rows_expected;
    int64_t time_left;       /* the longest */
    bool is_time_left_known; /* for each that copies */
};

/* Adds an applier's to `sum`, which starts as zeros. */
void progress_add(struct object *applier, struct apply_progress *sum);
void progress_put(const struct apply_progress *progress, GString *status);

void progress_show_status(struct object *applier, GString *out);
void progress_show_position(struct object *applier, GString *out);

/* Before a report replaces the last one. */
void progress_note_report(struct object *applier, const struct apply_report *report);
/* Once a second. */
void progress_measure(struct object *applier);
