/* From a column of a TABLE_MAP event to the field that it is, and the form of its values. */
#pragma once

#include "connectors/mysql/values/cell.h"
#include "connectors/mysql/values/table_map.h"

struct description {
    const struct logged_column *column;
    const struct field *declared; /* what the DDL says of it, or NULL */
    bool is_mariadb;
    struct charsets *charsets;
    /* These two are filled in, but for the name. They need clearing even after a failure. */
    struct field *field;
    struct cell *cell;
};

int describe_logged_column(const struct description *description, struct error *error);
