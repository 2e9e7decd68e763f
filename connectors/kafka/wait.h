/* A client's waits. The rest of them is declared in client.h. */
#pragma once

#include "connectors/kafka/client.h"

/* Waits until a broker answers, or all have been tried. */
int kafka_reach(struct kafka_client *client, struct error *error);
