/* Completes a job with what only its servers and SQLite can say: each stage's columns, and what
 * each :name stands for. */
#pragma once

#include "core/service/sessions.h"

/* The stages that follow a table must have their fields already. It reads and writes no rows. */
int job_describe(struct job *job, struct sessions *sessions, struct error *error);
