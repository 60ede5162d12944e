/*
 * A packaged server names only its exported functions, so every list of frames must include one.
 * Each rule has a reproduction, which docs/reports.md names.
 */
#include "analyzer/findings/rules.h"

#define ANY(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Only frames near the lock tell what sort of page it is: an index may read a table page. */
#define PAGE_LOCKED_BY(...)                                                                        \
    .locks = ANY("BufferContent"), .objects = ANY("main"), .frames = ANY(__VA_ARGS__), .within = 3

/* A trace has a relation's name, with its schema unless that is public, or else its file number. */
#define IS_SUBJECT(name, oid)                                                                      \
    SUBJECT " IN (" name ", schemaname || '.' || " name ",\n" FILE_NUMBER(oid) ")"
#define FILE_NUMBER(oid) "  pg_relation_filenode(" oid ")::text"

#define OLDEST_TRANSACTIONS                                                                        \
    "  (SELECT max(age(backend_xid)) FROM pg_stat_activity) AS oldest_open,\n"                     \
    "  (SELECT max(age(transaction)) FROM pg_prepared_xacts) AS oldest_prepared\n"

/* The statistic is that of the index's first column. */
#define INDEX_WITH_STATISTIC(statistic, title)                                                     \
    "SELECT pg_get_indexdef(indexrelid), idx_scan,\n"                                              \
    "  ARRAY(SELECT " statistic " FROM pg_stats s\n"                                               \
    "    WHERE (s.schemaname, tablename) = (i.schemaname, relname) AND\n"                          \
    "      quote_ident(attname) = pg_get_indexdef(indexrelid, 1, true))\n"                         \
    "    AS " title "\n"                                                                           \
    "FROM pg_stat_all_indexes i\n"                                                                 \
    "WHERE " IS_SUBJECT("indexrelname", "indexrelid") ";"

/* Cautions that several rules share. */
#define RESTART "A restart ends every session."
#define DROP_INDEX                                                                                 \
    "Before dropping an index, check idx_scan on every standby too: each server counts only its "  \
    "own scans. Keep a unique index even if nothing scans it. Use DROP INDEX CONCURRENTLY, since " \
    "a plain drop blocks reads and writes of the table."
#define CREATE_INDEX "Use CREATE INDEX CONCURRENTLY, since a plain build blocks writes."
#define REWRITE                                                                                    \
    "Rewriting a table, as VACUUM FULL does, blocks its reads and writes, on standbys too, and "   \
    "needs disk space for a copy."
#define PARTITION                                                                                  \
    "Changing partitions means copying rows while writes are stopped, and every unique key must "  \
    "include the partition key."
#define LOCK_TIMEOUT "SET lock_timeout = '1s' first, and try again if it expires."
#define END_TRANSACTION                                                                            \
    "Terminating a session rolls back its transaction. Leave a prepared transaction to its "       \
    "transaction manager, since others may have committed their part."
#define BATCH "A larger transaction holds its locks longer, and an error undoes all of it."
#define POOL                                                                                       \
    "A pool that shares connections between transactions breaks SET, LISTEN, temporary tables "    \
    "and session advisory locks."
#define SAVEPOINTS "Without a savepoint, an error aborts the whole transaction."

const struct rule rules[] = {
    {
        .name = "fast_path_overflow",
        .title = "Relation locks overflow the fast path",
        /* Strong locks and shared catalogs never use the fast path, however few they are. */
        .matches = {{.locks = ANY("LockManager"),
                     .objects = ANY("relation"),
                     .frames = ANY("LockRelationOid", "UnlockRelationId", "UnlockRelationOid"),
                     .within = 4,
                     .unless = ANY("InitPostgres", "LockTableCommand", "ExecuteTruncate*",
                                   "Define*", "AlterTable*", "RemoveRelations", "perform*Deletion*",
                                   "heap_create_with_catalog", "AutoVacWorkerMain")}},
        .cause = "A transaction locks every table, partition and index that it plans or uses. The "
                 "locks that do not fit its own few slots go through a table that all share.",
        .query = {{0, "SELECT pid, count(*) FILTER (WHERE fastpath) AS fast,\n"
                      "  count(*) FILTER (WHERE NOT fastpath) AS slow\n"
                      "FROM pg_locks WHERE locktype = 'relation'\n"
                      "  AND mode IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock')\n"
                      "GROUP BY pid ORDER BY slow DESC LIMIT 10;"}},
        .expect = "Under load, sessions hold slow locks. Do not poll this: it takes the same lock.",
        .remedy = "Lock fewer relations in a transaction: filter on the partition key with a value "
                  "that the planner can see, drop unused indexes, and merge small partitions. A "
                  "cached generic plan locks only the indexes that it uses, but every partition.",
        .version_remedy =
            {{0, "This version has 16 slots, and no setting adds any; 18 has more."},
             {18, "Or raise max_locks_per_transaction, which sets the number of "
                  "slots, well above the locks of one transaction, and restart: standbys first."}},
        .caution = DROP_INDEX " " PARTITION,
        .version_caution = {{18, "Raise max_locks_per_transaction and restart on every standby "
                                 "first, and on the primary last. A standby with a lower value "
                                 "than its primary stops replaying, and does not start again until "
                                 "its own is raised. The setting takes shared memory. " RESTART}},
    },
    {
        .name = "advisory_locks",
        .title = "Advisory locks are taken at a high rate",
        .matches = {{.locks = ANY("LockManager"), .objects = ANY("advisory*")}},
        .cause = "Advisory locks have no fast path, even in shared mode, and all requests for one "
                 "key meet in one partition of the lock table.",
        .query = {{0, "SELECT classid, objid, mode, count(*) FROM pg_locks\n"
                      "WHERE locktype = 'advisory' GROUP BY 1, 2, 3 ORDER BY 4 DESC LIMIT 10;"}},
        .expect =
            "Under load, the same keys keep appearing. Do not poll this: it takes the same lock.",
        .remedy = "Take the lock once for a batch of work, and pause between failed tries. For a "
                  "job queue, use FOR UPDATE SKIP LOCKED.",
        .caution = "A lock that is held for a batch keeps others waiting longer. A row lock ends "
                   "with its transaction, unlike a session's advisory lock.",
    },
    {
        .name = "subtransactions",
        .title = "Snapshots have overflowed with subtransactions",
        .matches = {{.locks = ANY("Subtrans*"), .frames = ANY("SubTransGet*")}},
        .cause = "While a transaction with over 64 writing subtransactions is open, every session "
                 "looks up recent rows in pg_subtrans. An old transaction makes more rows recent.",
        .query = {{0, "SELECT blks_hit, blks_read,\n" OLDEST_TRANSACTIONS
                      "FROM pg_stat_slru WHERE name ILIKE 'subtrans%';"},
                  {16, "SELECT blks_hit, blks_read,\n"
                       "  ARRAY(SELECT pg_stat_get_backend_pid(id)\n"
                       "    FROM pg_stat_get_backend_idset() id, pg_stat_get_backend_subxact(id)\n"
                       "    WHERE subxact_overflowed) AS overflowed_pids,\n" OLDEST_TRANSACTIONS
                       "FROM pg_stat_slru WHERE name ILIKE 'subtrans%';"}},
        .expect = "The block counts climb between two runs, and a transaction is old. For a "
                  "standby, look for that transaction on the primary.",
        .remedy = "End the oldest transaction. Then stay within 64 subtransactions: each SAVEPOINT "
                  "and each PL/pgSQL block with EXCEPTION makes one, and some drivers add a "
                  "savepoint to every statement.",
        .version_remedy = {{0, "This version's cache is fixed at 32 pages; 17 can enlarge it."},
                           {17, "If blks_read climbs, raise subtransaction_buffers and restart."}},
        .caution = END_TRANSACTION " " SAVEPOINTS,
        .version_caution = {{17, RESTART}},
    },
    {
        .name = "multixacts",
        .title = "Shared row locks make multixacts",
        .matches = {{.locks = ANY("MultiXact*"), .frames = ANY("*MultiXactId*")}},
        .cause = "A row that several transactions lock, most often through foreign keys, lists "
                 "them in pg_multixact. Later lockers and readers have to look that list up.",
        .query = {{0, "SELECT name, blks_zeroed, blks_hit, blks_read,\n" OLDEST_TRANSACTIONS
                      "FROM pg_stat_slru WHERE name ILIKE 'multixact%';"}},
        .expect = "The block counts climb between two runs.",
        .remedy = "End long transactions that hold row locks, then VACUUM the locked tables. Avoid "
                  "FOR SHARE on popular rows, and many concurrent inserts that reference one "
                  "parent row.",
        .version_remedy = {{0, "This version's caches are fixed at 8 and 16 pages; 17 can enlarge "
                               "them."},
                           {17, "If blks_read climbs, raise multixact_offset_buffers and "
                                "multixact_member_buffers, and restart."}},
        .caution = END_TRANSACTION
        " Use VACUUM (TRUNCATE false), since truncating briefly locks the table and can cancel "
        "queries on standbys. Without FOR SHARE, a row can change after it is read.",
        .version_caution = {{17, RESTART}},
    },
    {
        .name = "hot_sequence",
        .title = "Hot sequence",
        .matches = {{PAGE_LOCKED_BY("nextval*")}},
        .subject_key = "relation",
        .cause = "Each nextval that the session's own cache cannot serve locks the sequence's one "
                 "page.",
        .query = {{0, "SELECT relid::regclass, seqcache\n"
                      "FROM pg_statio_all_sequences JOIN pg_sequence ON seqrelid = relid\n"
                      "WHERE " IS_SUBJECT("relname", "relid") ";"}},
        .expect = "seqcache is 1, or small.",
        .remedy = "Give the sequence a cache, such as ALTER SEQUENCE ... CACHE 100. Values then "
                  "leave gaps, and are out of order between sessions.",
        .caution = "ALTER SEQUENCE waits for every open transaction that has used the sequence, "
                   "and meanwhile blocks nextval in all others. " LOCK_TIMEOUT
                   " A session's unused values are lost when it ends, so do not cache numbers that "
                   "must rise in order.",
    },
    {
        /* Before the indexes, which lock table pages to check for duplicates. */
        .name = "hot_heap_page",
        .title = "Hot table page",
        .matches = {{PAGE_LOCKED_BY("heap_*", "heapam_*", "heapget*", "index_fetch_heap",
                                    "table_index_fetch_tuple_check", "RelationGetBufferForTuple")}},
        .subject_key = "relation",
        .needs_few_pages = true,
        .cause = "Sessions change or lock rows that lie on the same few pages. A page has one lock "
                 "for all its rows, and readers wait for it too.",
        .query = {{0, "SELECT relid::regclass, pg_size_pretty(pg_relation_size(relid)) AS size,\n"
                      "  n_live_tup, n_tup_upd, seq_scan, idx_scan FROM pg_stat_all_tables\n"
                      "WHERE " IS_SUBJECT("relname", "relid") ";"}},
        .expect = "Updates or scans far outnumber the rows. The rows of block N are those WHERE "
                  "ctid >= '(N,0)' AND ctid < '(N+1,0)'; before 14, that reads the whole table.",
        .remedy = "If different rows share the page, spread them: set a low fillfactor and rewrite "
                  "the table. If it is one row, such as a counter or a foreign key's parent, split "
                  "it into several or change it in batches.",
        .caution = REWRITE " " LOCK_TIMEOUT " A low fillfactor makes the table larger. " BATCH,
    },
    {
        .name = "hot_btree_page",
        .title = "Hot B-tree page",
        .matches = {{PAGE_LOCKED_BY("_bt_*")}},
        .subject_key = "relation",
        .cause = "Sessions write to the same part of an index. With a key that only grows, such as "
                 "a timestamp or a serial number, every insert goes to the last leaf.",
        .query = {{0, INDEX_WITH_STATISTIC("correlation", "correlation")}},
        .expect = "After ANALYZE, a correlation near 1 or -1 means a growing or repeated key.",
        .remedy =
            "Drop the index if no server scans it and it enforces nothing. If it is not unique, "
            "spread the writes: lead with a column that differs between sessions, or partition by "
            "hash. For ranges of time, BRIN may do. Fewer concurrent writers also help.",
        .caution = DROP_INDEX
        " Another leading column, or BRIN, gives up the uniqueness of a primary key or unique "
        "index, and can slow the queries that use it. " CREATE_INDEX " " PARTITION,
    },
    {
        .name = "hot_gin_page",
        .title = "Hot GIN page",
        .matches = {{PAGE_LOCKED_BY("gin*")}},
        .subject_key = "relation",
        .cause = "With fastupdate, every insert appends to one pending list under the lock of "
                 "block 0. On other blocks, sessions meet at keys that many rows share.",
        .query = {{0, "SELECT pg_get_indexdef(indexrelid), idx_scan,\n"
                      "  current_setting('gin_pending_list_limit') AS default_limit\n"
                      "FROM pg_stat_all_indexes\n"
                      "WHERE " IS_SUBJECT("indexrelname", "indexrelid") ";"}},
        .expect = "Unless the definition turns fastupdate off, it is on.",
        .remedy = "For block 0, try ALTER INDEX ... SET (fastupdate = off), then "
                  "gin_clean_pending_list(); each insert then does more work, but on different "
                  "pages. Otherwise index fewer common keys, partition, or use fewer writers.",
        .caution =
            "ALTER INDEX waits for every open transaction that has read the table, and meanwhile "
            "blocks its reads and writes. It can cancel queries on standbys. " LOCK_TIMEOUT
            " Keys that an index leaves out cannot be found through it. " PARTITION,
    },
    {
        .name = "hot_hash_bucket",
        .title = "Hot bucket of a hash index",
        .matches = {{PAGE_LOCKED_BY("_hash_*")}},
        .subject_key = "relation",
        .cause = "Rows with equal keys share one bucket, and each insert walks that bucket's chain "
                 "of pages to find room.",
        .query = {{0, INDEX_WITH_STATISTIC("most_common_freqs[1]", "share_of_commonest_key")}},
        .expect = "After ANALYZE, one key stands for many rows.",
        .remedy =
            "Drop the index if no server scans it. Otherwise replace it with a B-tree, or with "
            "a partial index that leaves the common keys out.",
        .caution = DROP_INDEX " Build the new index first. " CREATE_INDEX
                              " A B-tree rejects rows whose key is over about 2.7 kB, and a "
                              "partial index serves only queries that repeat its condition.",
    },
    {
        /* Before wal_insert, whose remedy does nothing about commit records. */
        .name = "transaction_rate",
        .title = "Very many small transactions",
        .matches = {{.locks = ANY("XidGen"), .frames = ANY("GetNewTransactionId")},
                    {.locks = ANY("LockManager"), .frames = ANY("XactLockTableInsert")},
                    {.locks = ANY("WALInsert"), .frames = ANY("XactLogCommitRecord")}},
        .cause = "Each transaction or subtransaction that writes takes an id and locks it, and "
                 "each commit is logged, all under locks that the whole server shares.",
        .query = {{0, "SELECT now(), pg_snapshot_xmax(pg_current_snapshot()) AS next_id;"}},
        .expect = "next_id climbs by thousands a second between two runs.",
        .remedy = "Do more work in each transaction, with fewer savepoints, and pool connections "
                  "so that fewer sessions are active at once.",
        .caution = BATCH " " SAVEPOINTS " " POOL,
    },
    {
        .name = "wal_write",
        .title = "Commits queue to flush WAL",
        .matches = {{.locks = ANY("WALWrite"),
                     .frames = ANY("CommitTransaction*", "RecordTransactionCommit*", "EndPrepare",
                                   "FinishPreparedTransaction"),
                     .within = 4,
                     .unless = ANY("XLogInsert*")}},
        .cause = "One process at a time writes and flushes WAL, and every durable commit waits "
                 "for a flush.",
        .query = {{0, "SELECT now(), sum(xact_commit) AS commits, pg_current_wal_flush_lsn()\n"
                      "FROM pg_stat_database;"},
                  {14, "SELECT now(), wal_sync AS flushes, wal_sync_time AS flush_ms\n"
                       "FROM pg_stat_wal;"},
                  {18, "SELECT now(), sum(fsyncs) AS flushes, sum(fsync_time) AS flush_ms\n"
                       "FROM pg_stat_io WHERE object = 'wal';"}},
        .expect = "Between two runs, the count climbs about as fast as the disk can flush, which "
                  "pg_test_fsync measures, or faster.",
        .remedy = "Commit in batches, or put pg_wal on storage that flushes faster. commit_delay "
                  "lets more commits share a flush. Where a crash may lose the last moments' "
                  "commits, SET synchronous_commit = off for those transactions.",
        .version_remedy = {{14, "Turn on track_wal_io_timing to have the flushes timed."}},
        .caution =
            "With synchronous_commit off, a crash or a failover can lose commits that clients were "
            "told had succeeded, even with a synchronous standby. Move pg_wal only while the "
            "server is stopped. commit_delay adds its time to commits. " BATCH,
        .version_caution =
            {{14, "track_wal_io_timing is slow where the clock is; pg_test_timing shows that."}},
    },
    {
        .name = "wal_insert",
        .title = "Sessions queue to add WAL records",
        .matches = {{.locks = ANY("WALInsert", "WALBufMapping", "WALWrite",
                                  "ReserveXLogInsertLocation (*"),
                     .frames = ANY("XLogInsertRecord")}},
        .cause = "Only eight processes at a time can copy records into the WAL buffers, and they "
                 "stall when those buffers are full.",
        .query = {{0, "SELECT now(), pg_current_wal_insert_lsn(), current_setting('wal_buffers');"},
                  {14, "SELECT now(), wal_records, wal_fpi, wal_bytes, wal_buffers_full\n"
                       "FROM pg_stat_wal;"}},
        .expect = "WAL grows quickly between two runs.",
        .remedy = "Write fewer records: load with COPY, drop unused indexes, skip updates that "
                  "change nothing, and make scratch tables unlogged. Use fewer concurrent writers.",
        .version_remedy = {{0, "If the waits include WALWrite or WALBufMapping, raise wal_buffers "
                               "and restart."},
                           {14, "If wal_buffers_full climbs, raise wal_buffers and restart; if "
                                "wal_fpi does, space checkpoints out with max_wal_size."}},
        .caution =
            "A crash empties an unlogged table, and standbys and physical backups have none of its "
            "rows. SET UNLOGGED rewrites the table, which blocks its reads and writes. " DROP_INDEX
            " " RESTART,
        .version_caution =
            {{14,
              "A larger max_wal_size needs that much disk space, and lengthens crash recovery."}},
    },
    {
        .name = "buffer_mapping",
        .title = "Pages churn through shared buffers",
        .matches = {{.locks = ANY("BufferMapping"),
                     .frames = ANY("*ReadBuffer*", "read_stream_*")}},
        .cause = "Each page that is read in replaces another in the table of buffers, and keeps "
                 "lookups in its part of that table waiting.",
        .query = {{0,
                   "SELECT relid::regclass, heap_blks_read, heap_blks_hit, idx_blks_read,\n"
                   "  pg_size_pretty(pg_total_relation_size(relid)) AS size,\n"
                   "  current_setting('shared_buffers') AS shared_buffers\n"
                   "FROM (SELECT * FROM pg_statio_user_tables\n"
                   "  ORDER BY heap_blks_read + coalesce(idx_blks_read, 0) DESC LIMIT 5) most;"}},
        .expect = "Reads climb between two runs, on tables that do not fit in shared_buffers.",
        .remedy = "Read fewer pages: index the queries that scan these tables, and remove bloat. "
                  "If memory allows, raise shared_buffers to hold the pages in use, and restart.",
        .caution = CREATE_INDEX " Remove an index's bloat with REINDEX CONCURRENTLY. " REWRITE
                                " With too little memory or too few huge pages for shared_buffers, "
                                "the server may not start, or be killed later. " RESTART,
    },
    {
        .name = "proc_array",
        .title = "Snapshots and transaction ends collide",
        .matches = {{.locks = ANY("ProcArray"),
                     .frames = ANY("GetSnapshotData", "TransactionIdIsInProgress", "ProcArray*",
                                   "XidCacheRemoveRunningXids")}},
        .cause = "A snapshot reads the list of all sessions. Ending a transaction, rolling back a "
                 "subtransaction, connecting and disconnecting each need that list to themselves.",
        .query = {{0, "SELECT count(*) AS sessions, count(backend_xid) AS writing,\n"
                      "  count(*) FILTER (WHERE backend_start > now() - interval '1s') AS new,\n"
                      "  (SELECT count(*) FROM pg_prepared_xacts) AS prepared\n"
                      "FROM pg_stat_activity;"}},
        .expect = "Sessions and prepared transactions far outnumber the CPUs, or many are new.",
        .remedy = "Pool connections, and finish open and prepared transactions sooner. If the "
                  "stack has XidCacheRemoveRunningXids, roll back fewer writes: use ON CONFLICT "
                  "instead of catching errors.",
        .version_remedy = {{0, "In this version even idle connections slow every snapshot; from 14 "
                               "they cost far less."},
                           {14, NULL}},
        .caution =
            POOL " " END_TRANSACTION " ON CONFLICT handles only unique and exclusion violations.",
    },
    {
        .name = "serializable",
        .title = "Bookkeeping for SERIALIZABLE transactions",
        .matches = {{.locks = ANY("Serial*", "PredicateLockManager", "PerXactPredicateList"),
                     .frames = ANY("*Predicate*", "*Serializable*", "GetTransactionSnapshot")}},
        .cause = "Every serializable transaction, even one that only reads, registers itself and "
                 "what it read, and cleans up, under a few locks that the whole server shares.",
        .query = {{0, "SELECT current_setting('default_transaction_isolation') AS default_level,\n"
                      "  count(*) AS predicate_locks, count(DISTINCT pid) AS sessions\n"
                      "FROM pg_locks WHERE mode = 'SIReadLock';"}},
        .expect = "Under load, many sessions hold predicate locks. Do not poll this: it briefly "
                  "stops them all.",
        .remedy = "Pool connections so that fewer of these transactions run at once, and keep them "
                  "short. Declare readers READ ONLY, or run them at REPEATABLE READ where they "
                  "need no more than a consistent snapshot.",
        .caution = "At REPEATABLE READ, even a reader can see a state that no serial order of the "
                   "writers would give. A READ ONLY transaction fails if it writes. " POOL,
    },
    {
        .name = "notify",
        .title = "LISTEN and NOTIFY share one queue",
        .matches = {{.locks = ANY("Notify*"), .frames = ANY("*Notify*", "asyncQueue*")},
                    {.locks = ANY("LockManager"), .objects = ANY("object 0 of class 1262")}},
        .cause = "Each notification wakes every listener of its database, on whichever channel, "
                 "to read the queue. Transactions that notify also commit one at a time.",
        .query = {{0, "SELECT blks_zeroed, blks_hit, blks_read, pg_notification_queue_usage()\n"
                      "FROM pg_stat_slru WHERE name ILIKE 'notify';"}},
        .expect = "The block counts climb between two runs.",
        .remedy = "Listen in one session and pass messages on outside the database. Notify once "
                  "for a batch, with a short payload.",
        .version_remedy = {{0, "This version's cache is fixed at 8 pages; 17 can enlarge it."},
                           {17, "If blks_read climbs, raise notify_buffers and restart."}},
        .caution = "Notifications that are sent while the one listener is disconnected are lost, "
                   "so it must check the tables when it reconnects.",
        .version_caution = {{17, RESTART}},
    },
    {
        .name = "pgss_hot_entry",
        .title = "Sessions update the same pg_stat_statements entry",
        .matches = {{.locks = ANY("* (pg_stat_statements.c:*"),
                     .extensions = ANY("pg_stat_statements")}},
        .cause = "Each execution of a statement adds to its counters under one spinlock.",
        .query = {{0, "SELECT calls, plans, mean_exec_time, left(query, 60)\n"
                      "FROM pg_stat_statements ORDER BY calls DESC LIMIT 5;"}},
        .expect = "A very short statement has most of the calls. The view needs CREATE EXTENSION.",
        .remedy =
            "Run that statement less often, or stop counting it: set pg_stat_statements.track "
            "to top if it is inside a function, or else to none for the role that runs it. "
            "Keep pg_stat_statements.track_planning off.",
        .caution =
            "What is not tracked is missing from pg_stat_statements, and so from monitoring: with "
            "none, all of that role's statements. A role's setting applies only to new sessions.",
    },
    {
        .name = "pgss_eviction",
        .title = "New statements keep entering pg_stat_statements",
        .matches = {{.locks = ANY("pg_stat_statements"), .extensions = ANY("pg_stat_statements")}},
        .cause = "Adding a statement, evicting others and compacting their texts stop all other "
                 "sessions from counting theirs. A slow reader of the view makes that worse.",
        .query = {{0, "SELECT count(*) AS entries, count(*) FILTER (WHERE calls = 1) AS run_once,\n"
                      "  current_setting('pg_stat_statements.max') AS room\n"
                      "FROM pg_stat_statements(false);"},
                  {14,
                   "SELECT count(*) AS entries, count(*) FILTER (WHERE calls = 1) AS run_once,\n"
                   "  current_setting('pg_stat_statements.max') AS room,\n"
                   "  (SELECT dealloc FROM pg_stat_statements_info) AS evictions\n"
                   "FROM pg_stat_statements(false);"}},
        .expect = "The entries fill the room, and many ran once. This needs CREATE EXTENSION.",
        .remedy = "Generate fewer shapes of statement, turn pg_stat_statements.track_utility off, "
                  "or raise pg_stat_statements.max and restart. Have monitoring read "
                  "pg_stat_statements(false), which skips the texts.",
        .version_remedy = {{0, "In this version each length of an IN list is a new statement: use "
                               "= ANY ($1)."},
                           {18, NULL}},
        .caution =
            "Utility statements that are not tracked are missing from monitoring. A larger "
            "pg_stat_statements.max takes shared memory, and makes each eviction slower. " RESTART,
    },
    {
        .name = "extension",
        .title = "A lock inside an extension",
        .matches = {{.locks = ANY("*"), .extensions = ANY("*")}},
        .subject_key = "extension",
        .cause = "The code that asks for this lock is in a loaded library, not in PostgreSQL.",
        .query = {{0,
                   "SELECT name, setting FROM pg_settings WHERE strpos(setting, " SUBJECT ") > 0\n"
                   "UNION ALL SELECT 'function', oid::regprocedure::text FROM pg_proc\n"
                   "WHERE strpos(probin, " SUBJECT ") > 0;"}},
        .expect = "These settings load the library, and these functions call it.",
        .remedy = "Look for a setting that makes the extension do less, or for a newer release, "
                  "and send its authors this stack.",
        .caution = "Try the change on a copy first. A new release of a preloaded library needs a "
                   "restart, and standbys need the same release. " RESTART,
    },
    {0},
};
