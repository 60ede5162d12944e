/*
 * A contention profile for pprof. Protobuf messages that follow each other read as one, so each
 * string, function, location and sample is written as a profile of its own when it is first needed.
 */
#define ZLIB_CONST
#include <inttypes.h>
#include <zlib.h>

#include "analyzer/formats/format.h"
#include "analyzer/formats/pprof.pb-c.h"
#include "common/units.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8
#define MAPPING_ID 1

struct writer {
    FILE *out;
    z_stream gzip;
    GHashTable *strings, *functions, *locations; /* each from a text to a number, counted from 1 */
};

static void compress_bytes(struct writer *writer, const uint8_t *bytes, size_t length, int flush)
{
    uint8_t compressed[BUFSIZ];
    writer->gzip.next_in = bytes;
    writer->gzip.avail_in = length;
    do {
        writer->gzip.next_out = compressed;
        writer->gzip.avail_out = sizeof compressed;
        deflate(&writer->gzip, flush);
        fwrite(compressed, 1, sizeof compressed - writer->gzip.avail_out, writer->out);
    } while (writer->gzip.avail_out == 0);
}

static void write_piece(struct writer *writer, Pprof__Profile piece)
{
    piece.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
    g_autofree uint8_t *bytes = g_malloc(pprof__profile__get_packed_size(&piece));
    compress_bytes(writer, bytes, pprof__profile__pack(&piece, bytes), Z_NO_FLUSH);
}

/* Returns whether the key is new. */
static bool number_key(GHashTable *numbers, const char *key, uint64_t *number)
{
    *number = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, key));
    if (*number)
        return false;
    *number = g_hash_table_size(numbers) + 1;
    return g_hash_table_insert(numbers, g_strdup(key), GSIZE_TO_POINTER(*number));
}

static int64_t string_index(struct writer *writer, const char *text)
{
    uint64_t number;
    if (number_key(writer->strings, text, &number))
        write_piece(writer, (Pprof__Profile){.n_strings = 1, .strings = (char **)&text});
    return (int64_t)number - 1;
}

static uint64_t function_id(struct writer *writer, const char *name, const char *file)
{
    Pprof__Function function = PPROF__FUNCTION__INIT, *list = &function;
    function.name = string_index(writer, name);
    function.file = string_index(writer, file ?: "");
    struct words key = words_printf("%" PRId64 " %" PRId64, function.name, function.file);
    if (number_key(writer->functions, key.text, &function.id))
        write_piece(writer, (Pprof__Profile){.n_functions = 1, .functions = &list});
    return function.id;
}

/* One real frame: `count` functions, of which all but the last were inlined. */
static uint64_t location_id(struct writer *writer, const char *const *functions,
                            const struct source *sources, size_t count)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        Pprof__Line line = PPROF__LINE__INIT;
        line.function_id = function_id(writer, functions[i], sources[i].file);
        line.line = sources[i].line;
        g_ptr_array_add(lines, g_memdup2(&line, sizeof line));
        g_string_append_printf(key, "%" PRIu64 ":%" PRId64 " ", line.function_id, line.line);
    }
    Pprof__Location location = PPROF__LOCATION__INIT, *list = &location;
    location.mapping_id = MAPPING_ID;
    location.n_lines = count;
    location.lines = (Pprof__Line **)lines->pdata;
    if (number_key(writer->locations, key->str, &location.id))
        write_piece(writer, (Pprof__Profile){.n_locations = 1, .locations = &list});
    return location.id;
}

static void append_name(struct writer *writer, GArray *locations, const char *name)
{
    uint64_t id =
        location_id(writer, &(const char *){name ?: UNKNOWN_NAME}, &(struct source){0}, 1);
    g_array_append_val(locations, id);
}

static void append_stack(struct writer *writer, GArray *locations, const struct call_stack *stack)
{
    for (size_t first = 0, last = 0; last < stack->depth; last++) {
        if (stack->sources[last].is_inlined && last + 1 < stack->depth)
            continue;
        uint64_t id =
            location_id(writer, stack->frames + first, stack->sources + first, last + 1 - first);
        g_array_append_val(locations, id);
        first = last + 1;
    }
}

static GPtrArray *labels_of(struct writer *writer, const struct row *row)
{
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < row->grouping->count; i++) {
        const struct key *key = row->grouping->keys[i];
        if (strcmp(key->name, "stack") == 0 || !key->of(&row->context).bits)
            continue;
        g_autofree char *text = key_text(key, &row->context);
        Pprof__Label label = PPROF__LABEL__INIT;
        label.name = string_index(writer, key->name);
        if (key_is_numeric(key)) {
            label.number = g_ascii_strtoll(text, NULL, 10);
            label.unit = label.name; /* without one, pprof drops a 0 */
        } else {
            label.text = string_index(writer, text);
        }
        g_ptr_array_add(labels, g_memdup2(&label, sizeof label));
    }
    return labels;
}

static void write_sample(struct writer *writer, const struct row *row)
{
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    append_name(writer, locations, row->context.lock);
    if (row->context.stack)
        append_stack(writer, locations, row->context.stack);
    else
        append_name(writer, locations, NULL);
    g_autoptr(GPtrArray) labels = labels_of(writer, row);
    int64_t values[] = {(int64_t)row->lengths.count, (int64_t)row->wait_ns};

    Pprof__Sample sample = PPROF__SAMPLE__INIT, *list = &sample;
    sample.n_location_ids = locations->len;
    sample.location_ids = (uint64_t *)locations->data;
    sample.n_values = G_N_ELEMENTS(values);
    sample.values = values;
    sample.n_labels = labels->len;
    sample.labels = (Pprof__Label **)labels->pdata;
    write_piece(writer, (Pprof__Profile){.n_samples = 1, .samples = &list});
}

static Pprof__Measure measure_of(struct writer *writer, const char *name, const char *unit)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name = string_index(writer, name);
    measure.unit = string_index(writer, unit);
    return measure;
}

static void write_heading(struct writer *writer, const struct overview *overview)
{
    string_index(writer, ""); /* the format wants it first */
    Pprof__Measure contentions = measure_of(writer, "contentions", "count");
    Pprof__Measure delay = measure_of(writer, "delay", "nanoseconds");
    /* This tells pprof that there is no binary to look for. */
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING_ID;
    mapping.name = string_index(writer, "postgres");
    mapping.has_functions = true;
    write_piece(writer, (Pprof__Profile){
                            .n_measures = 2,
                            .measures = (Pprof__Measure *[]){&contentions, &delay},
                            .n_mappings = 1,
                            .mappings = (Pprof__Mapping *[]){&mapping},
                            .unix_time_ns = (int64_t)overview->unix_time_ns,
                            .duration_ns = (int64_t)overview->duration_ns,
                            .period_measure = &contentions,
                            .period = 1,
                        });
    g_auto(GStrv) caveats = overview_caveats(overview);
    for (char **caveat = caveats; *caveat; caveat++) {
        int64_t comment = string_index(writer, *caveat);
        write_piece(writer, (Pprof__Profile){.n_comments = 1, .comments = &comment});
    }
}

static GHashTable *numbers_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void write_pprof(FILE *out, const struct profile *profile)
{
    g_autoptr(GHashTable) strings = numbers_new();
    g_autoptr(GHashTable) functions = numbers_new();
    g_autoptr(GHashTable) locations = numbers_new();
    struct writer writer = {out, .strings = strings, .functions = functions,
                            .locations = locations};
    if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    write_heading(&writer, &profile->overview);
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    for (guint i = 0; i < rows->len; i++)
        write_sample(&writer, rows->pdata[i]);
    compress_bytes(&writer, NULL, 0, Z_FINISH);
    deflateEnd(&writer.gzip);
}

const struct format format_pprof = {
    .id = {"pprof", ".pb.gz"},
    .default_keys = "lock,kind,mode,backend_type,database,strategy",
    .needed_keys = "stack,lock",
    .write = write_pprof,
    .is_binary = true,
};
