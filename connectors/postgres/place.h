#pragma once

#include "core/engine/connector.h"

void postgres_name_place(const struct checkpoint *checkpoint, const char *namespace,
                         GString *trail);
