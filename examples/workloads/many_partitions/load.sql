\set s random(1, 1000)
SELECT count(*) FROM parcel WHERE sender = :s;
