-- Statements come in far more shapes than pg_stat_statements has room for, so most evict others.
CREATE EXTENSION IF NOT EXISTS pg_stat_statements;
CREATE FUNCTION improvise(n int) RETURNS void LANGUAGE plpgsql AS $$ BEGIN FOR i IN 1..n LOOP EXECUTE format('SELECT %s%s 1', repeat('1, ', (random() * 30)::int), repeat('true, ', (random() * 30)::int)); END LOOP; END $$;
