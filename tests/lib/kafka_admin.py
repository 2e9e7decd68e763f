"""Changes a topic through librdkafka, for what kcat cannot do.

usage: kafka_admin.py ADDRESS create|grow TOPIC PARTITIONS
       kafka_admin.py ADDRESS trim TOPIC OFFSET     (partition 0 loses the records before it)
       kafka_admin.py ADDRESS set TOPIC NAME=VALUE,...  (its other settings go back to the defaults)
       kafka_admin.py ADDRESS delete TOPIC...
"""
import sys
import time
from ctypes import CDLL, POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p, cast

library = CDLL("librdkafka.so.1")
NO_TEXT = (None, c_size_t(0))
TOPIC_RESOURCE = 2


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


def setting(topic, assignments):
    resource = call("ConfigResource_new", TOPIC_RESOURCE, topic)
    for assignment in assignments.split(","):
        call("ConfigResource_set_config", resource, *assignment.encode().split(b"=", 1))
    return resource


def shows(client, queue, topic, assignment):
    call("DescribeConfigs", client, byref(call("ConfigResource_new", TOPIC_RESOURCE, topic)), c_size_t(1), None, queue)
    count = c_size_t()
    resources = cast(call("DescribeConfigs_result_resources", call("queue_poll", queue, -1), byref(count)), POINTER(c_void_p))
    entries = cast(call("ConfigResource_configs", c_void_p(resources[0]), byref(count)), POINTER(c_void_p))
    return any(
        [call("ConfigEntry_" + part, c_void_p(entry), gives=c_char_p) for part in ("name", "value")] == assignment.encode().split(b"=", 1)
        for entry in entries[: count.value]
    )


def main(address, verb, *arguments):
    topics = arguments if verb == "delete" else arguments[:1]
    value = arguments[-1]
    request, make = {
        "create": ("CreateTopics", lambda topic: call("NewTopic_new", topic, int(value), 1, *NO_TEXT)),
        "grow": ("CreatePartitions", lambda topic: call("NewPartitions_new", topic, int(value), *NO_TEXT)),
        "delete": ("DeleteTopics", lambda topic: call("DeleteTopic_new", topic)),
        "trim": ("DeleteRecords", lambda topic: trimming(topic, int(value))),
        "set": ("AlterConfigs", lambda topic: setting(topic, value)),
    }[verb]
    settings = call("conf_new")
    call("conf_set", settings, b"bootstrap.servers", address.encode(), *NO_TEXT)
    client = call("new", 0, settings, *NO_TEXT)
    queue = call("queue_new", client)
    items = (c_void_p * len(topics))(*(make(topic.encode()) for topic in topics))
    call(request, client, items, c_size_t(len(topics)), None, queue)
    answer = call("queue_poll", queue, -1)
    if call("event_error", answer, gives=bool):
        sys.exit(cast(call("event_error_string", answer), c_char_p).value)
    deadline = time.monotonic() + 60
    while verb == "set" and not shows(client, queue, topics[0].encode(), value.split(",")[0]):
        if time.monotonic() > deadline:
            sys.exit(f"{topics[0]} does not show {value}")
        time.sleep(0.02)
    if verb == "delete":
        results = cast(call("DeleteTopics_result_topics", answer, byref(c_size_t())), POINTER(c_void_p))
        for name, result in zip(topics, results):
            if call("topic_result_error", c_void_p(result), gives=c_int):
                sys.exit(f"cannot delete {name}")


main(*sys.argv[1:])
