#pragma once

#include "core/engine/peer.h"

extern const struct peer_ops mysql_peer_ops;
