-- Returns the message of the exception that it caught.
CREATE FUNCTION throw_and_catch(message text) RETURNS text AS :'library' LANGUAGE c STRICT;
