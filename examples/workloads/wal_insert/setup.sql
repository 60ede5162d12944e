-- Many small WAL records and no flushes, so sessions meet where records are copied into WAL buffers.
CREATE FUNCTION chatter(n int) RETURNS bigint LANGUAGE sql AS $$ SELECT count(pg_logical_emit_message(false, 'chatter', 'hello')) FROM generate_series(1, n) $$;
