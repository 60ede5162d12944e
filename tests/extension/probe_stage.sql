-- After this transaction, the session calls probe_wait('exclusive') once, when it reaches the stage:
-- start (of a transaction, after another session has changed a role), analysis, commit or abort.
CREATE FUNCTION probe_wait_at(stage text) RETURNS void AS :'library' LANGUAGE c STRICT;
