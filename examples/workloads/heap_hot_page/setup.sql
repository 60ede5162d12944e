-- Each session keeps locking a row of its own, but all the rows lie on one page.
CREATE UNLOGGED TABLE lease (who int, renewed timestamptz);
INSERT INTO lease SELECT g, now() FROM generate_series(0, 63) g;
CREATE PROCEDURE check_lease(me int) LANGUAGE plpgsql AS $$ BEGIN FOR i IN 1..500 LOOP PERFORM FROM lease WHERE who = me % 64 FOR UPDATE; END LOOP; END $$;
