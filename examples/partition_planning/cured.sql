-- The same question about one day: the planner prunes the other partitions before it locks them.
\set s random(1, 1000)
\set d random(1, 100)
SELECT count(*) FROM reading WHERE day = :d AND sensor = :s;
