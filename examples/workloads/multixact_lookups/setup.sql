-- A prepared transaction stands in for a long one whose foreign keys have locked every parent row.
-- Each update since has made a multixact, which readers look up to learn whether the row is gone.
CREATE TABLE shop (id int PRIMARY KEY, takings int);
INSERT INTO shop SELECT g, 0 FROM generate_series(1, 2000) g;
CREATE TABLE sale (shop int REFERENCES shop);
BEGIN;
INSERT INTO sale SELECT id FROM shop;
PREPARE TRANSACTION 'lingering';
DO $$ BEGIN FOR i IN 1..2000 LOOP UPDATE shop SET takings = 1 WHERE id = i; COMMIT; END LOOP; END $$;
