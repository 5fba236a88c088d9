-- Two words are replaced per engine: its binary type, and its collation that sorts text as Rust does.
-- Times are milliseconds since 1970, and flags are 0 or 1.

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
    subject TEXT NOT NULL,
    subject_id BIGINT NOT NULL,
    body TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX events_by_subject ON events (subject, subject_id);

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

CREATE TABLE collections (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    lean BIGINT NOT NULL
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
    skill_tools TEXT NOT NULL
);

CREATE TABLE profile_collections (
    profile_id BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    collection_id BIGINT NOT NULL REFERENCES collections,
    position BIGINT NOT NULL,
    PRIMARY KEY (profile_id, collection_id)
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

-- origin and claimed_name say where the skill was imported from and what it was called there.
CREATE TABLE skills (
    id BIGINT PRIMARY KEY,
    collection_id BIGINT NOT NULL REFERENCES collections,
    name TEXT BYTEWISE NOT NULL,
    tool_name TEXT NOT NULL UNIQUE,
    owner_id BIGINT NOT NULL REFERENCES users,
    origin TEXT NOT NULL,
    claimed_name TEXT NOT NULL,
    latest_revision BIGINT NOT NULL,
    live_revision BIGINT,
    archived BIGINT NOT NULL,
    UNIQUE (collection_id, name)
);
CREATE INDEX skills_by_claimed_name ON skills (collection_id, claimed_name);

-- frontmatter, manifest, repairs, originals and dangers are JSON.
CREATE TABLE revisions (
    skill_id BIGINT NOT NULL REFERENCES skills,
    number BIGINT NOT NULL,
    digest TEXT NOT NULL,
    author_id BIGINT NOT NULL REFERENCES users,
    client TEXT NOT NULL,
    route TEXT NOT NULL,
    message TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    frontmatter TEXT NOT NULL,
    manifest TEXT NOT NULL,
    repairs TEXT NOT NULL,
    originals TEXT NOT NULL,
    dangers TEXT NOT NULL,
    PRIMARY KEY (skill_id, number)
);

CREATE TABLE releases (
    skill_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    publisher_id BIGINT NOT NULL REFERENCES users,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (skill_id, number),
    FOREIGN KEY (skill_id, revision) REFERENCES revisions
);

-- day counts from 1970 in UTC. profile is empty on the endpoint for all profiles, and user_id is 0 without a token.
CREATE TABLE loads (
    skill_id BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    day BIGINT NOT NULL,
    profile TEXT NOT NULL,
    user_id BIGINT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (skill_id, revision, day, profile, user_id)
);
