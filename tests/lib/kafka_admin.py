"""Changes a topic through librdkafka, for what kcat cannot do.

usage: kafka_admin.py ADDRESS create|grow TOPIC PARTITIONS
       kafka_admin.py ADDRESS trim TOPIC OFFSET     (partition 0 loses the records before it)
       kafka_admin.py ADDRESS delete TOPIC
"""
import sys
from ctypes import CDLL, c_char_p, c_int64, c_size_t, c_void_p, byref, cast

library = CDLL("librdkafka.so.1")
NO_TEXT = (None, c_size_t(0))


def call(name, *arguments, gives=c_void_p):
    function = getattr(library, "rd_kafka_" + name)
    function.restype = gives
    result = function(*arguments)
    return c_void_p(result) if gives is c_void_p else result


def trimming(topic, offset):
    partitions = call("topic_partition_list_new", 1)
    call("topic_partition_list_add", partitions, topic, 0)
    call("topic_partition_list_set_offset", partitions, topic, 0, c_int64(offset))
    return call("DeleteRecords_new", partitions)


def main(address, verb, name, number="0"):
    topic, count = name.encode(), int(number)
    request, make = {
        "create": ("CreateTopics", lambda: call("NewTopic_new", topic, count, 1, *NO_TEXT)),
        "grow": ("CreatePartitions", lambda: call("NewPartitions_new", topic, count, *NO_TEXT)),
        "delete": ("DeleteTopics", lambda: call("DeleteTopic_new", topic)),
        "trim": ("DeleteRecords", lambda: trimming(topic, count)),
    }[verb]
    settings = call("conf_new")
    call("conf_set", settings, b"bootstrap.servers", address.encode(), *NO_TEXT)
    client = call("new", 0, settings, *NO_TEXT)
    queue = call("queue_new", client)
    call(request, client, byref(make()), c_size_t(1), None, queue)
    answer = call("queue_poll", queue, -1)
    if call("event_error", answer, gives=bool):
        sys.exit(cast(call("event_error_string", answer), c_char_p).value)


main(*sys.argv[1:])
