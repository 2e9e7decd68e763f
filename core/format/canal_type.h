/* How Canal describes and writes each type. Every value is a string. */
#pragma once

#include "core/format/stencil.h"

field_writer *canal_writer(const struct stencil *stencil, const struct stencil_field *field);

/* Its number in java.sql.Types. */
int canal_sql_type(const struct stencil_field *field);

/* Its name in MySQL, or that of the nearest type there. The caller frees it. */
char *canal_mysql_type(const struct stencil *stencil, const struct stencil_field *field);
