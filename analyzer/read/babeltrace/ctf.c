#include "analyzer/read/babeltrace/ctf.h"

#include <babeltrace2/babeltrace.h>
#include <inttypes.h>
#include <string.h>

#include "common/fail.h"
#include "tracer/schema.h"

#define EVENT_PREFIX SCHEMA_PROVIDER ":"

#define LIVE_RETRY_US 100000
#define NO_MEMBER UINT64_MAX /* for a field that is newer than the trace */

/* Which member of an event class holds each of our fields. Their types have been checked. */
struct binding {
    const struct event_layout *layout; /* NULL for events that we pass over */
    uint64_t members[EVENT_MAX_FIELDS];
};

struct decoder {
    const struct ctf_source *source;
    FILE *out; /* the pipe, or a stream into `held` that holds a section back */
    FILE *pipe;
    char *held;
    size_t held_bytes;
    bool has_events, has_begun;
    GError **error;
    GHashTable *bindings;             /* by event class */
    const bt_event_class *last_class; /* most events are of the class before them */
    const struct binding *last_binding;
    GHashTable *lossy_streams; /* the streams whose current packet came with discarded events */
    GArray *ids;
};

static bool has_type(const bt_field_class *class, enum field_type type)
{
    bt_field_class_type actual = bt_field_class_get_type(class);
    if (type == FIELD_IDS) {
        if (!bt_field_class_type_is(actual, BT_FIELD_CLASS_TYPE_ARRAY))
            return false;
        actual =
            bt_field_class_get_type(bt_field_class_array_borrow_element_field_class_const(class));
    }
    return bt_field_class_type_is(actual, type == FIELD_TEXT
                                              ? BT_FIELD_CLASS_TYPE_STRING
                                              : BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER);
}

static bool find_member(const bt_event_class *class, const struct field *field, uint64_t *index,
                        GError **error)
{
    const bt_field_class *payload = bt_event_class_borrow_payload_field_class_const(class);
    uint64_t count = payload ? bt_field_class_structure_get_member_count(payload) : 0;
    for (*index = 0; *index < count; ++*index) {
        const bt_field_class_structure_member *member =
            bt_field_class_structure_borrow_member_by_index_const(payload, *index);
        if (strcmp(bt_field_class_structure_member_get_name(member), field->name) == 0 &&
            has_type(bt_field_class_structure_member_borrow_field_class_const(member), field->type))
            return true;
    }
    return fail_damaged(error, "its %s events lack a proper field \"%s\"",
                        bt_event_class_get_name(class), field->name);
}

static const bt_field *member_at(const bt_field *payload, uint64_t index)
{
    return bt_field_structure_borrow_member_field_by_index_const(payload, index);
}

/* Runs before the fields are checked, as another version of the format may have other fields. */
static bool check_version(const bt_event *event, GError **error)
{
    const struct event_layout *begin = &event_layouts[EVENT_BEGIN];
    uint64_t index;
    if (!find_member(bt_event_borrow_class_const(event), &begin->fields[0], &index, error))
        return false;
    uint64_t version = bt_field_integer_unsigned_get_value(
        member_at(bt_event_borrow_payload_field_const(event), index));
    if (version > SCHEMA_VERSION)
        return fail(error,
                    "its format (%" PRIu64 ") is newer than this pg_lockscope's (%d)" HINT
                    "read it with the version of pg_lockscope that recorded it, or a later one",
                    version, SCHEMA_VERSION);
    return version == SCHEMA_VERSION || fail_damaged(error, "there is no format %" PRIu64, version);
}

static const struct event_layout *layout_named(const char *name)
{
    if (!g_str_has_prefix(name, EVENT_PREFIX))
        return NULL;
    for (size_t type = 0; type < EVENT_TYPES; type++)
        if (g_strcmp0(event_layouts[type].name, name + strlen(EVENT_PREFIX)) == 0)
            return &event_layouts[type];
    return NULL;
}

static const struct binding *binding_of(struct decoder *decoder, const bt_event *event)
{
    const bt_event_class *class = bt_event_borrow_class_const(event);
    if (class == decoder->last_class)
        return decoder->last_binding;
    struct binding *binding = g_hash_table_lookup(decoder->bindings, class);
    if (binding) {
        decoder->last_class = class;
        decoder->last_binding = binding;
        return binding;
    }

    const char *name = bt_event_class_get_name(class) ?: "";
    if (!decoder->has_events && !g_str_has_prefix(name, EVENT_PREFIX)) {
        fail(decoder->error,
             "it is a trace of something else (its first event is \"%.60s\")" HINT
             "name a directory that `pg_lockscope record` made, or read this one with babeltrace2",
             name);
        return NULL;
    }
    decoder->has_events = true;
    const struct event_layout *layout = layout_named(name);
    if (layout == &event_layouts[EVENT_BEGIN]) {
        if (!check_version(event, decoder->error))
            return NULL;
        decoder->has_begun = true;
    }
    static const struct binding passed_over;
    if (!decoder->has_begun)
        return &passed_over;
    /* Without a reference, a live stream could free the class and reuse its address. */
    bt_event_class_get_ref(class);
    binding = g_new0(struct binding, 1);
    g_hash_table_insert(decoder->bindings, (void *)class, binding);
    binding->layout = layout;
    for (size_t i = 0; layout && layout->fields[i].name; i++) {
        bool is_required = i < layout->required;
        if (find_member(class, &layout->fields[i], &binding->members[i],
                        is_required ? decoder->error : NULL))
            continue;
        if (is_required)
            return NULL;
        binding->members[i] = NO_MEMBER;
    }
    return binding;
}

static bool read_ids(struct decoder *decoder, const bt_field *array, struct id_list *list)
{
    uint64_t count = bt_field_array_get_length(array);
    if (count > EVENT_MAX_IDS)
        return fail_damaged(decoder->error, "a list has %" PRIu64 " entries", count);
    g_array_set_size(decoder->ids, (guint)count);
    for (uint64_t i = 0; i < count; i++)
        g_array_index(decoder->ids, uint32_t, i) =
            MIN(UINT32_MAX, bt_field_integer_unsigned_get_value(
                                bt_field_array_borrow_element_field_by_index_const(array, i)));
    *list = (struct id_list){count, (const void *)decoder->ids->data};
    return true;
}

static void send_held(struct decoder *decoder)
{
    if (decoder->out == decoder->pipe)
        return;
    fflush(decoder->out);
    fwrite(decoder->held, 1, decoder->held_bytes, decoder->pipe);
    rewind(decoder->out);
}

static void send_pause(struct decoder *decoder)
{
    event_send(decoder->pipe, &(struct event){.type = EVENT_PAUSE});
    fflush(decoder->pipe);
}

static bool send_event(struct decoder *decoder, const bt_event *source)
{
    const struct binding *binding = binding_of(decoder, source);
    if (!binding || !binding->layout)
        return binding != NULL;
    struct event event = {.type = (enum event_type)(binding->layout - event_layouts)};
    const struct field *fields = binding->layout->fields;
    const bt_field *payload = bt_event_borrow_payload_field_const(source);
    for (size_t i = 0; fields[i].name; i++) {
        void *place = event_field(&event, i);
        if (binding->members[i] == NO_MEMBER) {
            if (fields[i].type == FIELD_TEXT)
                *(const char **)place = "";
            continue;
        }
        const bt_field *member = member_at(payload, binding->members[i]);
        if (fields[i].type == FIELD_NUMBER || fields[i].type == FIELD_TIME)
            *(uint64_t *)place = bt_field_integer_unsigned_get_value(member);
        else if (fields[i].type == FIELD_TEXT)
            *(const char **)place = string_field_value(member);
        else if (!read_ids(decoder, member, place))
            return false;
    }
    event_send(decoder->out, &event);
    if (event.type == EVENT_PROGRESS && decoder->source->is_live) {
        if (event.progress.final)
            send_held(decoder);
        send_pause(decoder);
    } else if (event.type == EVENT_BEGIN) {
        fflush(decoder->pipe); /* find_start in trace.c may need only this event */
    }
    return true;
}

static void send_discarded(struct decoder *decoder, uint64_t count)
{
    struct event event = {.type = EVENT_DISCARDED,
                          .discarded = {count, g_hash_table_size(decoder->lossy_streams)}};
    event_send(decoder->out, &event);
}

/*
 * LTTng counts discarded events per packet. The count comes before the packet, but the missing
 * events may be anywhere up to its end, and usually are at the end. So both ends are reported.
 */
static bool send_message(struct decoder *decoder, const bt_message *message)
{
    uint64_t count;
    switch (bt_message_get_type(message)) {
    case BT_MESSAGE_TYPE_EVENT:
        return send_event(decoder, bt_message_event_borrow_event_const(message));
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        g_hash_table_add(decoder->lossy_streams,
                         (void *)bt_message_discarded_events_borrow_stream_const(message));
        send_discarded(decoder, bt_message_discarded_events_get_count(message, &count) ? count : 1);
        return true;
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        /* How many events a packet held is not known: at least one. */
        send_discarded(decoder,
                       bt_message_discarded_packets_get_count(message, &count) ? count : 1);
        return true;
    case BT_MESSAGE_TYPE_PACKET_END:
        if (g_hash_table_remove(
                decoder->lossy_streams,
                bt_packet_borrow_stream_const(bt_message_packet_end_borrow_packet_const(message))))
            send_discarded(decoder, 0);
        return true;
    default:
        return true;
    }
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
                                                                  void *data)
{
    struct decoder *decoder = data;
    decoder_note_progress();
    bt_message_array_const messages;
    uint64_t count;
    bt_message_iterator_next_status status = bt_message_iterator_next(iterator, &messages, &count);
    if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
    if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_AGAIN) {
        send_pause(decoder);
        g_usleep(LIVE_RETRY_US);
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
    }
    if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
    bool ok = true;
    for (uint64_t i = 0; i < count; i++) {
        ok = ok && send_message(decoder, messages[i]);
        bt_message_put_ref(messages[i]);
    }
    return ok ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK
              : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_graph, bt_graph_put_ref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_value, bt_value_put_ref)

static const bt_plugin *find_plugin(const char *name, GError **error)
{
    const bt_plugin *plugin;
    /* Everywhere but the user's home, where libbabeltrace2 would load whatever it finds. */
    if (bt_plugin_find(name, BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) ==
        BT_PLUGIN_FIND_STATUS_OK)
        return plugin;
    fail(error, "libbabeltrace2 lacks its \"%s\" plugin" HINT "install the babeltrace2 package",
         name);
    (*error)->code = FAILURE_NO_PLUGIN;
    return NULL;
}

/* Each stream of the source goes into the muxer, and that into the sink. */
static bool connect_all(bt_graph *graph, const bt_component_source *source,
                        const bt_component_filter *muxer, const bt_component_sink *sink)
{
    for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++)
        if (bt_graph_connect_ports(
                graph, bt_component_source_borrow_output_port_by_index_const(source, i),
                bt_component_filter_borrow_input_port_by_index_const(muxer, i), NULL))
            return false;
    return !bt_graph_connect_ports(
        graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
        bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL);
}

static bool run_graph(const bt_plugin *ctf, const bt_plugin *utils, struct decoder *decoder)
{
    bool is_live = decoder->source->is_live;
    g_autoptr(bt_graph) graph = bt_graph_create(0);
    g_autoptr(bt_value) parameters = bt_value_map_create();
    bt_value *inputs;
    const bt_component_source *source;
    const bt_component_filter *muxer;
    const bt_component_sink *sink;
    /* Each of these returns zero for success. */
    return graph && parameters &&
           !bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs) &&
           !bt_value_array_append_string_element(inputs, decoder->source->place) &&
           (!is_live ||
            !bt_value_map_insert_string_entry(parameters, "session-not-found-action", "end")) &&
           !bt_graph_add_source_component(graph,
                                          bt_plugin_borrow_source_component_class_by_name_const(
                                              ctf, is_live ? "lttng-live" : "fs"),
                                          "source", parameters, BT_LOGGING_LEVEL_NONE, &source) &&
           !bt_graph_add_filter_component(
               graph, bt_plugin_borrow_filter_component_class_by_name_const(utils, "muxer"),
               "muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) &&
           !bt_graph_add_simple_sink_component(graph, "sink", NULL, consume, NULL, decoder,
                                               &sink) &&
           connect_all(graph, source, muxer, sink) && !bt_graph_run(graph);
}

static bool decode(const void *data, FILE *pipe, GError **error)
{
    const struct ctf_source *source = data;
    const bt_plugin *ctf = find_plugin("ctf", error);
    const bt_plugin *utils = ctf ? find_plugin("utils", error) : NULL;
    g_autoptr(GHashTable) bindings =
        g_hash_table_new_full(NULL, NULL, (GDestroyNotify)bt_event_class_put_ref, g_free);
    g_autoptr(GHashTable) lossy_streams = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct decoder decoder = {.source = source,
                              .out = pipe,
                              .pipe = pipe,
                              .error = error,
                              .bindings = bindings,
                              .lossy_streams = lossy_streams,
                              .ids = ids};
    if (source->in_whole_sections &&
        !(decoder.out = open_memstream(&decoder.held, &decoder.held_bytes)))
        g_error("out of memory");

    bool ok = utils && run_graph(ctf, utils, &decoder);
    send_held(&decoder);
    if (ok && decoder.has_events && !decoder.has_begun && !source->is_live)
        ok = fail_damaged(error, "its beginning is missing");
    if (!ok && !*error)
        fail_damaged(error, source->is_live ? "the stream broke off"
                                            : "a file in it is cut short or is not valid CTF");
    bt_current_thread_clear_error();
    bt_plugin_put_ref(ctf);
    bt_plugin_put_ref(utils);
    return ok;
}

bool ctf_start(struct decoder_process *process, const struct ctf_source *source, GError **error)
{
    return decoder_start(process, decode, source, error);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_query_executor, bt_query_executor_put_ref)

static const char *text_in(const bt_value *map, const char *key)
{
    return bt_value_string_get(bt_value_map_borrow_entry_value_const(map, key));
}

static GStrv our_urls(const char *relay, const bt_value *sessions)
{
    g_autoptr(GStrvBuilder) urls = g_strv_builder_new();
    for (uint64_t i = 0; i < bt_value_array_get_length(sessions); i++) {
        const bt_value *session = bt_value_array_borrow_element_by_index_const(sessions, i);
        g_autofree char *url = g_strdup_printf("%s/host/%s/" SCHEMA_SESSION, relay,
                                               text_in(session, "target-hostname"));
        if (strcmp(text_in(session, "session-name"), SCHEMA_SESSION) == 0)
            g_strv_builder_add(urls, url);
    }
    return g_strv_builder_end(urls);
}

GStrv ctf_live_sessions(const char *relay, GError **error)
{
    const bt_plugin *ctf = find_plugin("ctf", error);
    if (!ctf)
        return NULL;
    g_autoptr(bt_value) parameters = bt_value_map_create();
    bt_value_map_insert_string_entry(parameters, "url", relay);
    g_autoptr(bt_query_executor) query = bt_query_executor_create(
        bt_component_class_source_as_component_class_const(
            bt_plugin_borrow_source_component_class_by_name_const(ctf, "lttng-live")),
        "sessions", parameters);
    const bt_value *sessions = NULL;
    GStrv urls = bt_query_executor_query(query, &sessions) ? NULL : our_urls(relay, sessions);
    if (!urls)
        fail(error,
             "no relay daemon answers at %s" HINT
             "start lttng-relayd, and give its live port (5344 unless it has --live-port)",
             relay);
    bt_current_thread_clear_error();
    bt_value_put_ref(sessions);
    bt_plugin_put_ref(ctf);
    return urls;
}
