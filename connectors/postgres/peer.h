#pragma once

#include "core/engine/peer.h"

extern const struct peer_ops postgres_peer_ops;
