/* MariaDB's UUID, INET4 and INET6, as it prints them. */
#pragma once

#include "connectors/mysql/field.h"

/* In bytes; 0 for any other type. */
size_t address_size(enum field_type type);

/* `bytes` are no more than the type's size, and zeros follow them. Returns the end of the text. */
char *address_write(char *at, enum field_type type, struct slice bytes);
