package adapters

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
)

func TestLocalSecretsComeFromTheEnvironmentAndThenFromFiles(t *testing.T) {
	dir := t.TempDir()
	local := LocalSecrets{Dir: dir}
	fetch := func(tenant string) Secret {
		s, err := local.Fetch(t.Context(), tenant, "crm_key")
		require.NoError(t, err)
		return s
	}
	err := local.Check(t.Context(), "acme-eu", "crm_key")
	require.ErrorIs(t, err, engine.ErrNotFound)
	require.ErrorContains(t, err, "set TOWPATH_SECRET_ACME_2DEU__CRM_KEY, or write it to "+filepath.Join(dir, "acme_2deu__crm_key"))
	require.ErrorContains(t, local.Check(t.Context(), "default", "../etc"), "not the alias")

	require.NoError(t, os.WriteFile(filepath.Join(dir, "crm_key"), []byte("\uFEFFnew\r\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "crm_key.previous"), []byte("old\n"), 0o600))
	require.Equal(t, "new", fetch("default").Reveal())
	require.Len(t, fetch("default").candidates(Rotation{Overlap: time.Hour}, time.Now()), 2)
	require.Error(t, local.Check(t.Context(), "acme", "crm_key"), "a tenant does not get the default tenant's")

	t.Setenv("TOWPATH_SECRET_CRM_KEY", "env")
	t.Setenv("TOWPATH_PREVIOUS_SECRET_CRM_KEY", "earlier")
	require.ErrorContains(t, local.Check(t.Context(), "default", "crm_key"), "set TOWPATH_ROTATED_AT_CRM_KEY")
	t.Setenv("TOWPATH_ROTATED_AT_CRM_KEY", "2020-01-01T00:00:00Z")
	require.Equal(t, "env earlier", fetch("default").Reveal()+" "+fetch("default").RevealPrevious())
	require.Len(t, fetch("default").candidates(Rotation{Overlap: time.Hour}, time.Now()), 1)

	encoded, err := json.Marshal(Query{Secret: fetch("default")})
	require.NoError(t, err)
	require.Contains(t, string(encoded), `"Secret":{}`)
}

func TestNoTwoTenantsShareTheNameOfASecret(t *testing.T) {
	t.Parallel()
	tenants, aliases := []string{"default"}, []string{"a", "a_a", "2d", "5f_a", "a_5f"}
	parts := []string{"", "a", "A", "_", "-", "5f", "2d", "_2d"}
	for _, a := range parts[1:] {
		for _, b := range parts {
			for _, c := range parts {
				tenants = append(tenants, a+b+c)
			}
		}
	}
	owners := map[string][2]string{}
	for _, tenant := range tenants {
		for _, alias := range aliases {
			name, owner := secretName(tenant, alias), [2]string{tenant, alias}
			if earlier, taken := owners[name]; taken {
				require.Equal(t, earlier, owner, name)
			}
			owners[name] = owner
		}
	}
}

func TestRedactionFindsASecretHoweverJSONSpellsIt(t *testing.T) {
	t.Parallel()
	r := newRedactor(NewRotatedSecret(`a/"b`, "12345", time.Time{}))
	require.JSONEq(t, `{"[secret]": ["x\\", "<[secret]>", 9007199254740993]}`, string(r.json([]byte(`{"\u0061\/\"b": ["x\\", "<12345>", 9007199254740993]}`))))
	require.Nil(t, r.json([]byte(`[12345]`)))
	require.Nil(t, r.json([]byte(`"`)))
}
