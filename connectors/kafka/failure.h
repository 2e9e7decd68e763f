/* What librdkafka's error codes mean to cdcfs. */
#pragma once

#include "connectors/kafka/client.h"

/* Whether the same request may succeed in a moment. */
bool kafka_failure_may_pass(rd_kafka_resp_err_t code);
