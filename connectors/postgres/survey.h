/* Looks over the source's catalog: keeps the channel's own publication in line with the chosen
 * tables, and hands the tracker what has changed. */
#pragma once

#include "connectors/postgres/tracker.h"

struct survey {
    char *stamp;          /* of the source's catalog at the last scan */
    struct error flaw;    /* of a chosen table that cannot be captured */
    struct error blocked; /* about one that could not be locked, to be added or removed */
};

/* Scans only if the source's catalog has changed. */
int survey_run(struct survey *survey, struct tracker *tracker, struct error *error);

/* Runs the shape query over all tables. */
PGresult *survey_scan(struct link *sql, const struct source_setup *setup, struct error *error);

/* The error for a row of it that has a flaw. */
int survey_fail_with_flaw(const PGresult *shapes, int row, struct error *error);

/* Returns 1 if the publication is there and sends every kind of change, 0 if it is missing,
 * or -1. */
int survey_check_publication(struct link *sql, const struct source_setup *setup,
                             struct error *error);
/* The same, where a missing one is a gap. Returns 0 or -1. */
int survey_need_publication(struct link *sql, const struct source_setup *setup,
                            struct error *error);
