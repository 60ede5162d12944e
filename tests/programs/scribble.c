/* scribble SEED PART: writes random bytes over a part of the segment of the server in PGDATA. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/fail.h"
#include "tracer/server/live.h"

#define STROKES 400
#define LONGEST_STROKE_BYTES 8192

static void scribble(GRand *random, void *start, size_t bytes, int strokes)
{
    while (strokes-- > 0) {
        size_t at = g_rand_int_range(random, 0, (int)bytes);
        size_t length = g_rand_int_range(random, 1, LONGEST_STROKE_BYTES);
        for (size_t end = MIN(at + length, bytes); at < end; at++)
            ((volatile uint8_t *)start)[at] = g_rand_int(random);
    }
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct server server;
    struct live live;
    if (argc != 3)
        return EXIT_FAILURE;
    if (!server_find(&(struct server_choice){0}, &server, &error) ||
        !live_open(&live, &server, &error) || !live_require_active(&live, &error))
        return print_failure(error);

    g_autoptr(GRand) random = g_rand_new_with_seed(strtoul(argv[1], NULL, 10));
    bool is_all = strcmp(argv[2], "all") == 0;
    uint32_t slots = live_slots(&live);
    /* Over and over, so that processes start, wait and end in the midst of it. */
    for (int round = 0; round < (is_all ? 50 : 1); round++) {
        for (struct slot_space *space = live.segment->spaces; space < live.segment->spaces + slots;
             space++) {
            if (is_all || strcmp(argv[2], "slots") == 0)
                scribble(random, &space->slot, sizeof space->slot, STROKES / 40);
            if (is_all || strcmp(argv[2], "rings") == 0)
                scribble(random, space->ring_bytes, RING_BYTES, is_all ? 1 : STROKES);
        }
        if (is_all) {
            scribble(random, live.segment, offsetof(struct segment, owners), 1);
            scribble(random, live.segment, segment_bytes(0), STROKES / 40);
        }
        g_usleep(10000);
    }
    return EXIT_SUCCESS;
}
