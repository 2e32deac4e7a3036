package pgtest

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"

	"github.com/jackc/pgx/v5"
)

// quickRole adds a superuser to a throwaway server, and returns its URL. Its password is hashed once, not
// 4,096 times. Rounds only protect a password that can be guessed, and a client repeats them at every connection.
func quickRole(serverURL string) (string, error) {
	u, err := url.Parse(serverURL)
	if err != nil {
		return "", err
	}
	config, err := pgx.ParseConfig(serverURL)
	if err != nil {
		return "", err
	}
	verifier, err := scramVerifier(config.Password)
	if err != nil {
		return "", err
	}
	u.User = url.UserPassword("tester", config.Password)
	return u.String(), execute(config, "CREATE ROLE tester SUPERUSER LOGIN PASSWORD '"+verifier+"'")
}

// StandardURL is [URL] for a driver that insists on 4,096 rounds, as lib/pq does.
func StandardURL() string { return standardURL }

func scramVerifier(password string) (string, error) {
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, password, salt, 1, sha256.Size)
	if err != nil {
		return "", err
	}
	key := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$1:%s$%s:%s", encode(salt), encode(stored[:]), encode(key("Server Key"))), nil
}
