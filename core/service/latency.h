/* How long requests take, as a histogram that is exact to an eighth. Start with zeros. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    LATENCY_STEPS = 8, /* from one power of two to the next */
    LATENCY_BUCKETS = 64 * LATENCY_STEPS
};

struct latency {
    uint64_t counts[LATENCY_BUCKETS];
    uint64_t total;
};

static inline void latency_add(struct latency *latency, uint64_t microseconds)
{
    size_t shift = g_bit_storage(microseconds | LATENCY_STEPS) - g_bit_storage(LATENCY_STEPS);

    latency->counts[shift * LATENCY_STEPS + (microseconds >> shift)]++;
    latency->total++;
}

/* The time that this share of the requests has kept to; 0 if there were none. */
static inline uint64_t latency_percentile(const struct latency *latency, unsigned percent)
{
    size_t bucket = 0;

    for (uint64_t seen = latency->counts[0]; seen * 100 < latency->total * percent;)
        seen += latency->counts[++bucket];

    size_t shift = MAX(bucket / LATENCY_STEPS, 1) - 1;
    return ((uint64_t)(bucket - shift * LATENCY_STEPS + 1) << shift) - 1;
}
