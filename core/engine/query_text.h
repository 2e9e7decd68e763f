/* The :names in a user's query, and what the connectors' queries share. */
#pragma once

#include "core/engine/query.h"

/* What an engine's SQL has besides 'strings', "names" and comments. */
struct query_syntax {
    const char *marker;  /* stands for a parameter */
    bool is_numbered;    /* its number follows; else each use counts as another */
    const char *markers; /* the characters that start the engine's own parameters */
    bool has_backticks;
    bool has_bracketed_names; /* else brackets are subscripts, such as [1:2] */
    bool has_dollar_quotes;   /* and E'strings', and comments that nest */
    bool has_backslashes;     /* in all strings; and # comments, and -- only before a blank */
};

/* Sets `parameters`, and returns the statement as the engine takes it, which the caller frees.
 * `uses`, which may be NULL, gets for each marker its parameter's place, as a guint. Fails with
 * ERROR_CONFLICT on what is not one query. */
char *query_translate(const struct query_syntax *syntax, const char *sql, GStrv *parameters,
                      GArray *uses, struct error *error);

/* Takes out of a server's message whatever may be a value. */
void query_hide_values(struct error *error);

/* The same failure on every engine, of the class ERROR_CONFLICT. */
int query_refuse_value(const struct query *query, size_t parameter, const char *flaw,
                       struct error *error);
int query_refuse_writing(struct error *error);

/* Room for one row of a result, with a buffer for each column. */
struct query_row {
    struct datum *values;
    GString **texts;
    size_t width;
};

struct query_row query_row_new(size_t width);
/* Gives back what large values have taken. */
void query_row_trim(struct query_row *row);
void query_row_clear(struct query_row *row);

void query_release(struct query *query);
