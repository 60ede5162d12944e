SELECT sum(takings) FROM shop;
