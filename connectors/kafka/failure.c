#include "connectors/kafka/failure.h"

#define CODE(name) RD_KAFKA_RESP_ERR_##name

enum {
    /* Earlier ones repeat their nonce, which brokers before 4.0 overlook. */
    FIRST_SOUND_SCRAM = 0x020601ff
};

struct meaning {
    const rd_kafka_resp_err_t *codes; /* ends with 0 */
    int number;
    bool may_pass;
    const char *hint;
};

#define CODES(...) ((const rd_kafka_resp_err_t[]){__VA_ARGS__, 0})

static const struct meaning meanings[] = {
    {CODES(CODE(_TRANSPORT), CODE(_ALL_BROKERS_DOWN), CODE(_RESOLVE), CODE(NETWORK_EXCEPTION)),
     ECONNREFUSED, true,
     "check that the brokers run, that this host reaches their advertised.listeners, and that the "
     "url asks for TLS and SASL as the listener does"},
    {CODES(CODE(_TIMED_OUT), CODE(_TIMED_OUT_QUEUE), CODE(_MSG_TIMED_OUT), CODE(REQUEST_TIMED_OUT)),
     ETIMEDOUT, true,
     "check that the brokers run, and that this host reaches their advertised.listeners"},
    {CODES(CODE(LEADER_NOT_AVAILABLE), CODE(NOT_LEADER_FOR_PARTITION), CODE(NOT_COORDINATOR),
           CODE(COORDINATOR_NOT_AVAILABLE), CODE(COORDINATOR_LOAD_IN_PROGRESS), CODE(_WAIT_COORD),
           CODE(CONCURRENT_TRANSACTIONS), CODE(UNSTABLE_OFFSET_COMMIT), CODE(OFFSET_NOT_AVAILABLE),
           CODE(NOT_ENOUGH_REPLICAS), CODE(NOT_CONTROLLER)),
     EAGAIN, true,
     "check that enough brokers run: transactions and groups need as many as "
     "transaction.state.log.replication.factor and offsets.topic.replication.factor say"},
    {CODES(CODE(_AUTHENTICATION), CODE(SASL_AUTHENTICATION_FAILED),
           CODE(UNSUPPORTED_SASL_MECHANISM)),
     EACCES, false, "check the user, the password and sasl-mechanism"},
    {CODES(CODE(_SSL)), ECONNREFUSED, false,
     "check that the listener speaks TLS, that ssl-ca signed its certificate, that this names the "
     "host, and whether it asks for ssl-cert and ssl-key"},
    {CODES(CODE(TOPIC_AUTHORIZATION_FAILED), CODE(GROUP_AUTHORIZATION_FAILED),
           CODE(CLUSTER_AUTHORIZATION_FAILED), CODE(TRANSACTIONAL_ID_AUTHORIZATION_FAILED)),
     EACCES, false, "allow it in the cluster's ACLs"},
    {CODES(CODE(_FENCED), CODE(PRODUCER_FENCED), CODE(INVALID_PRODUCER_EPOCH),
           CODE(FENCED_INSTANCE_ID), CODE(_MAX_POLL_EXCEEDED)),
     ESTALE, false, "another mount has taken over this work, or a transaction took too long"},
    {CODES(CODE(UNKNOWN_TOPIC_OR_PART), CODE(_UNKNOWN_TOPIC), CODE(_UNKNOWN_PARTITION)), ENOENT,
     false, "create the topic, or correct its name"},
    {CODES(CODE(TOPIC_EXCEPTION)), EINVAL, false,
     "a topic's name has up to 249 of a-z A-Z 0-9 . _ -"},
    {CODES(CODE(MSG_SIZE_TOO_LARGE), CODE(RECORD_LIST_TOO_LARGE)), EMSGSIZE, false,
     "raise the topic's max.message.bytes"},
    {CODES(CODE(OFFSET_OUT_OF_RANGE), CODE(_AUTO_OFFSET_RESET)), ERANGE, false,
     "the topic has lost records that were not yet read: raise its retention"},
};

static const struct meaning *meaning_of(rd_kafka_resp_err_t code)
{
    static const struct meaning other = {NULL, EIO, false, "see the broker's log"};

    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++) {
        for (const rd_kafka_resp_err_t *each = meanings[i].codes; *each != 0; each++) {
            if (*each == code)
                return &meanings[i];
        }
    }
    return &other;
}

bool kafka_failure_may_pass(rd_kafka_resp_err_t code)
{
    return meaning_of(code)->may_pass;
}

static bool is_silence(rd_kafka_resp_err_t code)
{
    int number = meaning_of(code)->number;

    return number == ETIMEDOUT || number == ECONNREFUSED;
}

void kafka_format_failure(const struct kafka_client *client, const char *what,
                          rd_kafka_resp_err_t code, const char *detail, struct error *error)
{
    char fatal_text[512];
    rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(client->handle, fatal_text, sizeof fatal_text);

    if (fatal != 0) {
        code = fatal;
        detail = fatal_text;
    } else if (is_silence(code) && client->trouble != 0) {
        code = client->trouble;
        detail = client->trouble_text;
    }

    const struct meaning *meaning = meaning_of(code);
    error_format(error, meaning->number, "cannot %s: %s", what,
                 detail != NULL && *detail != '\0' ? detail : rd_kafka_err2str(code));
    error_format_hint(error, "%s", meaning->hint);
    if (rd_kafka_version() < FIRST_SOUND_SCRAM &&
        strstr(error->message, "mechanism SCRAM-") != NULL)
        error_format_hint(error,
                          "%s. Kafka 4 refuses SCRAM from this librdkafka, %s: install 2.6.1 or "
                          "later, or use PLAIN over TLS",
                          meaning->hint, rd_kafka_version_str());
}
