/* DDL that changes what a name leads to: a table or a view, with triggers or without. It is told
 * from the text alone, so one with IF EXISTS counts as if it had acted. */
#pragma once

#include "connectors/mysql/ddl/statement.h"

enum handover_kind {
    HANDOVER_REPLACES,      /* a table or a view may have left the name, or come to it */
    HANDOVER_DROPS_TABLE,   /* which was no view, then */
    HANDOVER_CREATES_TABLE, /* surely a new one */
    HANDOVER_CREATES_TRIGGER,
    HANDOVER_DROPS_TRIGGER,
};

struct handover {
    enum handover_kind kind;
    struct table_name table; /* the name is "" for any in that database */
};

/* For a STATEMENT_DDL. Returns an array of struct handover, in order, that owns their texts. */
GArray *statement_handovers(const struct statement_text *text);
