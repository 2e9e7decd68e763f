/* SQL that finds what depends on a database's locale. */
#pragma once

#define MONEY_TYPES "(790, 791)" /* the oids of money and its array */

/* Starts a query in which `used` has the type of `a`, a pg_attribute, and however deep in it, the
 * users' types and money. */
#define USED_TYPES_SQL                                                                             \
    "WITH RECURSIVE used (type) AS (SELECT a.atttypid UNION SELECT part FROM used,"                \
    "  LATERAL (SELECT unnest(ARRAY[typelem, typbasetype]"                                         \
    "   || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid)"                     \
    "   || ARRAY(SELECT rngsubtype FROM pg_range r WHERE typtype IN ('r', 'm') AND type::text"     \
    "    IN (rngtypid::text, to_jsonb(r) ->> 'rngmultitypid')))"                                   \
    "   FROM pg_type WHERE oid = type) parts (part) WHERE part >= 16384 OR part IN " MONEY_TYPES   \
    ")"

#define HAS_MONEY_SQL "EXISTS (" USED_TYPES_SQL " SELECT FROM used WHERE type IN " MONEY_TYPES ")"

/* The current database's locale, spelt alike on all servers, and fit to stand in a comment. */
#define LOCALE_SQL                                                                                 \
    "(SELECT regexp_replace(lower(concat_ws(' ', datcollate, nullif(datctype, datcollate),"        \
    "  to_jsonb(d) ->> 'daticulocale', to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> "              \
    "'daticurules')"                                                                               \
    "  COLLATE \"C\"), '[^a-z0-9_.@= ]', '', 'g') FROM pg_database d"                              \
    " WHERE datname = current_database())"

/* Whether `adbin`, a parsed expression, orders, folds or classifies text by the default collation.
 * A user's function may. */
#define USES_LOCALE_SQL                                                                            \
    "(adbin::text ~ 'MINMAXEXPR[^{]*:inputcollid 100 |:inputcollids [(]o[ 0-9]* 100[ )]' OR "      \
    "EXISTS ("                                                                                     \
    " SELECT FROM regexp_matches(adbin::text, 'funcid ([0-9]+) [^{]*:inputcollid 100 ', 'g') "     \
    "called"                                                                                       \
    " JOIN pg_proc f ON f.oid = called[1]::oid WHERE f.oid >= 16384 OR prosrc ~"                   \
    "  "                                                                                           \
    "'lower|upper|initcap|casefold|regex|icn?like|similar|to_ts|(_|char)(lt|le|gt|ge|larger|"      \
    "smaller)$|cmp$'"                                                                              \
    "))"
