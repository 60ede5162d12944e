-- Prepared transactions stand in for hundreds of busy sessions, whose xids every snapshot copies
-- under a shared lock. Each write that is rolled back needs that lock to itself.
CREATE UNLOGGED TABLE attempt (n int);
CREATE PROCEDURE write_in_parts() LANGUAGE plpgsql AS $$ BEGIN FOR i IN 1..60 LOOP BEGIN INSERT INTO attempt VALUES (i); EXCEPTION WHEN division_by_zero THEN NULL; END; END LOOP; END $$;
SELECT 'BEGIN', 'CALL write_in_parts()', format('PREPARE TRANSACTION %L', 'busy ' || g) FROM generate_series(1, 300) g \gexec
CREATE PROCEDURE try_writes() LANGUAGE plpgsql AS $$ BEGIN FOR i IN 1..20 LOOP BEGIN INSERT INTO attempt VALUES (i); RAISE division_by_zero; EXCEPTION WHEN division_by_zero THEN NULL; END; END LOOP; END $$;
