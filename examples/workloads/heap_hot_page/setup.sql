-- Each session updates a counter of its own, but all the counters lie on one page.
CREATE UNLOGGED TABLE tally (who int PRIMARY KEY, hits bigint) WITH (fillfactor = 50);
INSERT INTO tally SELECT g, 0 FROM generate_series(0, 63) g;
CREATE PROCEDURE count_hits(me int) LANGUAGE plpgsql AS $$ BEGIN FOR i IN 1..20 LOOP UPDATE tally SET hits = hits + 1 WHERE who = me % 64; COMMIT; END LOOP; END $$;
