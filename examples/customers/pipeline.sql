-- Every event as it arrived. Records that are unreadable or have no id go to events_quarantine.
CREATE OR REFRESH STREAMING TABLE events (
  CONSTRAINT has_id EXPECT (id IS NOT NULL) ON VIOLATION QUARANTINE)
AS SELECT * FROM STREAM('landing/*.jsonl')
WITH ('schema' = 'op STRING, lsn BIGINT, id BIGINT, profile VARIANT', 'on_error' = 'quarantine');

-- The current rows, in Iceberg.
CREATE OR REFRESH STREAMING TABLE customers USING iceberg;
CREATE FLOW load_customers AS AUTO CDC INTO customers FROM STREAM(events)
KEYS (id) SEQUENCE BY lsn IGNORE NULL UPDATES
APPLY AS DELETE WHEN op = 'DELETE' COLUMNS * EXCEPT (op, lsn);

-- Where each customer has lived.
CREATE OR REFRESH STREAMING TABLE homes USING iceberg;
CREATE FLOW load_homes AS AUTO CDC INTO homes FROM STREAM(events)
KEYS (id) SEQUENCE BY lsn IGNORE NULL UPDATES
APPLY AS DELETE WHEN op = 'DELETE' COLUMNS id, city STORED AS SCD TYPE 2;

-- A copy in Delta, kept up to date from the Iceberg table's change feed.
CREATE OR REFRESH STREAMING TABLE mirror (PRIMARY KEY (id)) USING delta;
CREATE FLOW copy_customers AS INSERT INTO mirror
WITH ('mode' = 'merge-on-read')
SELECT * FROM STREAM(CHANGES(customers));

CREATE MATERIALIZED VIEW by_tier AS
SELECT tier, count(*) AS customers, count(*) FILTER (profile:newsletter::BOOLEAN) AS subscribed
FROM mirror GROUP BY tier;
