#pragma once

#include "core/engine/connector.h"

void server_name_place(const struct checkpoint *checkpoint, const char *namespace, GString *trail);
