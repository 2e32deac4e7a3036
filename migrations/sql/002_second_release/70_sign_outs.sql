-- The console's sessions that were signed out before they expired. Every worker refuses their cookies.
CREATE TABLE towpath.sign_out (
    session    text PRIMARY KEY, -- its random id, from which no cookie can be made
    expires_at timestamptz NOT NULL
);
