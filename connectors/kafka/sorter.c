#include "connectors/kafka/sorter.h"

enum {
    ROOM = 512 << 10,
    CHAINS = 256
};

struct entry {
    struct entry *next;
    struct topic *topic;
    struct message message; /* whose bytes follow */
};

/* Holds all records of a partition, and seldom those of another. */
struct chain {
    struct entry *first;
    struct entry *last;
};

struct sorter {
    struct chain chains[CHAINS];
    size_t used;
    _Alignas(struct entry) char room[ROOM];
};

struct sorter *sorter_new(void)
{
    return g_new0(struct sorter, 1);
}

void sorter_free(struct sorter *sorter)
{
    g_free(sorter);
}

bool sorter_is_empty(const struct sorter *sorter)
{
    return sorter->used == 0;
}

static struct chain *chain_for(struct sorter *sorter, const struct topic *topic, int partition)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

    return &sorter
                ->chains[(((uintptr_t)topic * golden_ratio >> 32) + (unsigned)partition) % CHAINS];
}

bool sorter_add(struct sorter *sorter, struct topic *topic, const struct message *message)
{
    size_t size = sizeof(struct entry) + message_size(message);

    size += -size % _Alignof(struct entry);
    if (size > ROOM - sorter->used)
        return false;

    struct chain *chain = chain_for(sorter, topic, message->partition);
    struct entry *entry = (struct entry *)(sorter->room + sorter->used);
    *entry = (struct entry){NULL, topic, *message};
    message_move_bytes(&entry->message, (char *)(entry + 1));
    *(chain->first == NULL ? &chain->first : &chain->last->next) = entry;
    chain->last = entry;
    sorter->used += size;
    return true;
}

int sorter_drain(struct sorter *sorter, sorter_taker *take, struct publisher *publisher,
                 struct error *error)
{
    int result = 0;

    for (size_t i = 0; i < CHAINS && sorter->used > 0; i++) {
        for (const struct entry *entry = sorter->chains[i].first; entry != NULL && result == 0;
             entry = entry->next)
            result = take(publisher, entry->topic, &entry->message, error);
    }
    sorter_clear(sorter);
    return result;
}

void sorter_clear(struct sorter *sorter)
{
    if (sorter->used > 0)
        memset(sorter->chains, 0, sizeof sorter->chains);
    sorter->used = 0;
}
