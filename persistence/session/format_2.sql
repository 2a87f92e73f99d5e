-- Events have types and fields that a reader of format 1 does not know.
-- The index finds a job event of one type without reading all the others.
CREATE INDEX job_events_by_type ON events (conversation, type) WHERE conversation IS NULL;
