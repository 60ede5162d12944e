/* Each session has a decoder. If there are several, they take turns by whole sections. */
#include "analyzer/read/stream.h"

#include <string.h>

#include "analyzer/read/babeltrace/ctf.h"
#include "analyzer/read/sections.h"
#include "common/fail.h"
#include "common/process.h"

#define ADDRESS_PATTERN                                                                            \
    "^(?:(net4?)://)?([a-z0-9._-]{1,255}(?::[0-9]{1,5})?)(?:/|(/host/[^/]+/[^/]+))?$"

GStrv stream_sessions(const char *address, GError **error)
{
    g_autofree char *bare = g_strstrip(g_strdup(address));
    g_autoptr(GRegex) pattern =
        g_regex_new(ADDRESS_PATTERN, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, bare, 0, &match)) {
        fail(error,
             "\"%.60s\" is not the address of a relay daemon" HINT
             "write it as net://HOST[:LIVE_PORT]",
             address);
        return NULL;
    }
    g_autofree char *relay = g_match_info_expand_references(match, "net://\\2", NULL);
    g_autofree char *wanted = g_match_info_expand_references(match, "net://\\2\\3", NULL);
    g_auto(GStrv) all = ctf_live_sessions(relay, error);
    if (!all)
        return NULL;
    if (!*all) {
        fail(error,
             "nothing is being streamed to %s" HINT
             "start `pg_lockscope record --stream` first, or give `report` the relay daemon's "
             "output directory",
             relay);
        return NULL;
    }
    if (strcmp(wanted, relay) == 0)
        return g_steal_pointer(&all);
    if (g_strv_contains((const char *const *)all, wanted))
        return g_strdupv((char *[]){wanted, NULL});
    g_autofree char *choices = g_strjoinv(", ", all);
    fail(error, "there is no stream %.300s" HINT "follow one of %s", wanted, choices);
    return NULL;
}

/* Takes a decoder's events up to its next pause, and stops it if they end. */
static bool take_turn(struct decoder_process *decoder, struct sections *sections, GError **error)
{
    struct event event = {0};
    bool ok = true;
    while (ok && event.type != EVENT_PAUSE && event.type != EVENT_END)
        ok = decoder_next(decoder, &event, error) && sections_take(sections, &event, error);
    if (!ok || event.type == EVENT_END)
        decoder_stop(decoder);
    return ok;
}

bool stream_read(char **sessions, struct profile *profile, trace_progress *progress, void *data,
                 GError **error)
{
    guint count = g_strv_length(sessions), running = count;
    g_autofree struct decoder_process *decoders = g_new0(struct decoder_process, count);
    g_autofree struct pollfd *sources = g_new0(struct pollfd, count);
    bool ok = true;
    for (guint i = 0; ok && i < count; i++) {
        struct ctf_source source = {sessions[i], .is_live = true, .in_whole_sections = count > 1};
        ok = ctf_start(&decoders[i], &source, error);
        sources[i] = (struct pollfd){ok ? fileno(decoders[i].pipe) : -1, POLLIN, 0};
    }

    struct overview *overview = &profile->overview;
    struct sections *sections = sections_new(profile);
    while (ok && running && !interrupt_received()) {
        signals_poll(sources, count, NO_TIME_LIMIT);
        for (guint i = 0; ok && i < count; i++) {
            if (!sources[i].revents)
                continue;
            ok = take_turn(&decoders[i], sections, error) ||
                 overview_take_damage(overview, sessions[i], error);
            if (!decoders[i].pipe) {
                sources[i].fd = -1;
                running--;
            }
        }
        if (overview->recordings)
            progress(profile, data);
    }
    for (guint i = 0; i < count; i++)
        decoder_stop(&decoders[i]);
    sections_finish(sections);
    return ok && (overview->recordings ||
                  fail(error,
                       "nothing came from the stream (%s)" HINT
                       "follow it for a few seconds at least, or give `report` the relay daemon's "
                       "output directory",
                       overview->damage ?: "it ended or was interrupted too soon"));
}
