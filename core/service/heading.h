/* A heading is a list of attributes: a stage's columns, or a job's parameters. */
#pragma once

#include "core/model/schema.h"
#include "core/service/job.h"

GArray *heading_new(void);
/* Appends one without a type. Fails if SQLite would take the name for that of another. */
struct attribute *heading_add(GArray *fields, const char *name, struct error *error);
int heading_add_schema(GArray *fields, const struct schema *schema, struct error *error);

/* The place of exactly that name, or -1. */
int heading_find(const GArray *fields, struct slice name);
/* The same in any letter case, as in SQL. */
int heading_find_folded(const GArray *fields, const char *name);
/* Fails with EINVAL, and suggests the nearest name. `more` may be NULL. */
int heading_refuse(const GArray *fields, const GArray *more, const char *noun, const char *name,
                   struct error *error);

/* Reads `email text, amount decimal(10,2) not null`. */
int heading_declare(GArray *fields, const char *declarations, struct error *error);

/* Reads the section [params]. */
int params_declare(struct job *job, const struct config *section, struct error *error);
/* Reads `country=FR name='a b'`. */
int params_assign(struct job *job, const char *assignments, struct error *error);
