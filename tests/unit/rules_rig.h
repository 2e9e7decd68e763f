/* Tables, rules and rows from text, for the tests of rules. The engines are `like` and `unlike`. */
#pragma once

#include "core/rules/projection.h"
#include "tests/unit/support.h"

#define DROPPED "dropped"

/* Columns are `name type`, with a * after the name for one of the key. */
#define ORDERS "id* integer, status text, total decimal, note text"

typedef struct projection projection_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(projection_t, projection_free)

/* Of the latest call. */
extern struct error rules_error;

/* A group's set-up. */
int register_engines(void **state);

struct schema *open_table(const char *columns);
struct rules *rules_for(const char *target, const char *text);
/* As at an applier's start. Takes over the schema, and seals it. */
struct projection *try_on(const char *target, struct schema *schema, const char *text);
struct projection *project_to(const char *target, const char *columns, const char *text);
struct projection *project(const char *columns, const char *text);
const char *error_text(void);
/* Values are separated by |. ~ is null, ? absent, and ^ a NUL character. */
struct slice parse_row(const char *text, GString *row);
/* `op before after`, DROPPED or the error, until the next call. */
const char *pass(struct projection *projection, enum op op, const char *before, const char *after);
const char *insert(struct projection *projection, const char *row);
