-- Two words are replaced per engine: its binary type, and its collation that sorts text as Rust does.
-- Times are milliseconds since 1970, and flags are 0 or 1. The triggers that guard history differ per engine,
-- and are in append_only.rs.

-- One row. Every change locks it first, so events are numbered without gaps and commit in order.
CREATE TABLE log_head (
    number BIGINT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO log_head VALUES (0, 'sha256:0000000000000000000000000000000000000000000000000000000000000000');

CREATE TABLE events (
    number BIGINT PRIMARY KEY,
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    entrance TEXT NOT NULL,
    client TEXT NOT NULL,
    client_verified BIGINT NOT NULL,
    subject TEXT NOT NULL,
    subject_id BIGINT NOT NULL,
    body TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX events_by_subject ON events (subject, subject_id, number);

-- People, service accounts and groups. provider_id is how a single sign-on provider names the person or the group.
CREATE TABLE users (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    admin BIGINT NOT NULL,
    disabled BIGINT NOT NULL,
    password_hash TEXT,
    provider_id TEXT
);

CREATE TABLE group_members (
    user_id BIGINT NOT NULL REFERENCES users,
    group_id BIGINT NOT NULL REFERENCES users,
    PRIMARY KEY (user_id, group_id)
);

CREATE TABLE tokens (
    id BIGINT PRIMARY KEY,
    user_id BIGINT NOT NULL REFERENCES users,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    client_id TEXT NOT NULL,
    profile TEXT,
    read_only BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    last_used_at BIGINT,
    revoked BIGINT NOT NULL
);
CREATE INDEX tokens_by_user ON tokens (user_id);

CREATE TABLE secrets (
    hash TEXT PRIMARY KEY,
    token_id BIGINT NOT NULL REFERENCES tokens,
    purpose TEXT NOT NULL,
    binding TEXT NOT NULL,
    expires_at BIGINT,
    used_at BIGINT
);
CREATE INDEX secrets_by_token ON secrets (token_id, purpose);

CREATE TABLE oauth_clients (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,
    secret_hash TEXT,
    created_at BIGINT NOT NULL,
    allowed BIGINT NOT NULL
);
CREATE INDEX oauth_clients_by_age ON oauth_clients (allowed, created_at);

-- settings is JSON.
CREATE TABLE collections (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL
);

CREATE TABLE grants (
    user_id BIGINT NOT NULL REFERENCES users,
    collection_id BIGINT NOT NULL REFERENCES collections,
    granted TEXT NOT NULL,
    PRIMARY KEY (user_id, collection_id, granted)
);

CREATE TABLE profiles (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    is_public BIGINT NOT NULL,
    skill_tools TEXT NOT NULL,
    hold_breaking BIGINT NOT NULL,
    outcomes BIGINT NOT NULL
);

CREATE TABLE profile_collections (
    profile_id BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    collection_id BIGINT NOT NULL REFERENCES collections,
    position BIGINT NOT NULL,
    attached_at BIGINT NOT NULL,
    PRIMARY KEY (profile_id, collection_id)
);

-- What a skill is called on the disks of a profile's clients, for as long as it calls itself own_name.
CREATE TABLE install_names (
    profile_id BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    skill_id BIGINT NOT NULL,
    own_name TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (profile_id, name)
);

CREATE TABLE profile_members (
    profile_id BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    user_id BIGINT NOT NULL REFERENCES users,
    PRIMARY KEY (profile_id, user_id)
);

CREATE TABLE blobs (
    digest TEXT PRIMARY KEY,
    content BYTES NOT NULL
);
UNCOMPRESSED_FILES;

-- origin and claimed_name say where the skill was imported from and what it was called there.
-- ledger is JSON: the sum of the skill's release events. live_revision (0 for none) and archived repeat it, for queries.
CREATE TABLE skills (
    id BIGINT PRIMARY KEY,
    collection_id BIGINT NOT NULL REFERENCES collections,
    name TEXT BYTEWISE NOT NULL,
    tool_name TEXT NOT NULL UNIQUE,
    owner_id BIGINT NOT NULL REFERENCES users,
    origin TEXT NOT NULL,
    claimed_name TEXT NOT NULL,
    latest_revision BIGINT NOT NULL,
    live_revision BIGINT NOT NULL DEFAULT 0,
    archived BIGINT NOT NULL DEFAULT 0,
    in_review BIGINT NOT NULL DEFAULT 0,
    looked_at BIGINT NOT NULL,
    ledger TEXT NOT NULL DEFAULT '{}',
    UNIQUE (collection_id, name)
);
CREATE INDEX skills_by_claimed_name ON skills (collection_id, claimed_name);

-- restored_from is 0 for none. manifest, originals, dangers and provenance are JSON.
CREATE TABLE revisions (
    skill_id BIGINT NOT NULL REFERENCES skills,
    number BIGINT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    author_id BIGINT NOT NULL REFERENCES users,
    client TEXT NOT NULL,
    client_verified BIGINT NOT NULL,
    route TEXT NOT NULL,
    ai_written BIGINT NOT NULL,
    restored_from BIGINT NOT NULL,
    message TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    manifest TEXT NOT NULL,
    originals TEXT NOT NULL,
    dangers TEXT NOT NULL,
    provenance TEXT NOT NULL,
    PRIMARY KEY (skill_id, number)
);
CREATE INDEX ai_revisions ON revisions (skill_id, number) WHERE ai_written = 1;
CREATE INDEX ai_revisions_by_digest ON revisions (digest) WHERE ai_written = 1;

-- What quotes a revision's SKILL.md, whose digest this is, and so must go when that is redacted. Both are JSON.
CREATE TABLE revision_notes (
    skill_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    digest TEXT NOT NULL,
    frontmatter TEXT NOT NULL,
    repairs TEXT NOT NULL,
    PRIMARY KEY (skill_id, number)
);

CREATE TABLE redactions (
    id BIGINT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE
);

-- seed is an Ed25519 private key, in Base64.
CREATE TABLE signing_keys (
    id BIGINT PRIMARY KEY,
    seed TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

-- done is the last event that was dealt with. settings is JSON.
CREATE TABLE webhooks (
    id BIGINT PRIMARY KEY,
    url TEXT NOT NULL,
    secret TEXT NOT NULL,
    settings TEXT NOT NULL,
    done BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    not_before BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    last_error TEXT,
    last_delivered_at BIGINT
);

-- An eval's verdict is in its event. These hold the rest, as JSON, and may quote a file, so a redaction removes them.
CREATE TABLE eval_summaries (
    skill_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    summary TEXT NOT NULL,
    PRIMARY KEY (skill_id, number)
);

CREATE TABLE eval_tasks (
    skill_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    position BIGINT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (skill_id, number, position)
);

-- A day counts from 1970 in UTC. profile is empty on the endpoint for all profiles.
CREATE TABLE loads (
    skill_id BIGINT NOT NULL,
    day BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    profile TEXT NOT NULL,
    client TEXT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (skill_id, day, revision, profile, client)
);
CREATE INDEX loads_by_day ON loads (day, skill_id, count);

-- This and the next are kept for 30 days.
CREATE TABLE loaders (
    skill_id BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    user_id BIGINT NOT NULL,
    day BIGINT NOT NULL,
    PRIMARY KEY (skill_id, revision, user_id)
);

CREATE TABLE missed_searches (
    day BIGINT NOT NULL,
    query TEXT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (day, query)
);

-- After 30 days, user_id becomes 0 and the note is removed.
CREATE TABLE outcomes (
    skill_id BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    at BIGINT NOT NULL,
    user_id BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    approvals_asked BIGINT NOT NULL,
    note TEXT NOT NULL
);
CREATE INDEX outcomes_by_skill ON outcomes (skill_id, at);
CREATE INDEX outcomes_by_user ON outcomes (user_id, at);

-- setup is JSON, with any credential encrypted. round is the last event that changed the source or its mirrors.
CREATE TABLE sources (
    collection_id BIGINT PRIMARY KEY REFERENCES collections,
    setup TEXT NOT NULL,
    round BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    last_commit TEXT,
    checked_at BIGINT,
    error TEXT
);

-- What a source last saw of each upstream skill. skill_id is 0 for one that was refused. outcome is JSON.
CREATE TABLE mirrors (
    collection_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    path TEXT BYTEWISE NOT NULL,
    skill_id BIGINT NOT NULL,
    fingerprint TEXT NOT NULL,
    outcome TEXT NOT NULL,
    PRIMARY KEY (collection_id, path)
);

-- connector is JSON, with any credential encrypted.
CREATE TABLE connectors (
    profile_id BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    label TEXT BYTEWISE NOT NULL,
    connector TEXT NOT NULL,
    PRIMARY KEY (profile_id, label)
);

-- Kept for 30 days.
CREATE TABLE tool_calls (
    day BIGINT NOT NULL,
    user_id BIGINT NOT NULL,
    client TEXT NOT NULL,
    profile TEXT NOT NULL,
    tool TEXT NOT NULL,
    failed BIGINT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (day, user_id, client, profile, tool, failed)
);

-- The writes that came with an Idempotency-Key, for at least a day. digest covers the user, the route and the key.
CREATE TABLE requests (
    digest TEXT PRIMARY KEY,
    attempt BIGINT NOT NULL,
    event BIGINT NOT NULL,
    at BIGINT NOT NULL
);
