-- The latest name and description in lower case, for searching drafts. migrate.rs fills it.
ALTER TABLE skills ADD words TEXT NOT NULL DEFAULT '';

CREATE INDEX events_by_actor ON events (actor, number);
CREATE INDEX members_by_group ON group_members (group_id);
CREATE INDEX skills_by_standing ON skills (collection_id, in_review, archived, latest_revision, live_revision);
CREATE INDEX notes_by_digest ON revision_notes (digest);
CREATE INDEX mirrors_by_skill ON mirrors (skill_id);
