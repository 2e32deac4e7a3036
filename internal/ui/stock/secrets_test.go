package stock

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTablesShareASecretOnlyOnPurposeAndInTheSameRole(t *testing.T) {
	http := func(uses *secretUses, name string, e httpEntry) error {
		e.URL = "https://crm.example"
		_, err := uses.buildHTTP(name, e)
		return err
	}
	smtp := func(uses *secretUses, name string, e Entry) error {
		e.URL = "smtp://mail.example:587"
		_, err := uses.buildSMTP(name, smtpEntry{Entry: e, From: "shop@example.com", Username: "shop"})
		return err
	}
	uses := &secretUses{}
	require.NoError(t, http(uses, "crm", httpEntry{ReceiptSecret: "receipts"}))
	require.NoError(t, smtp(uses, "mail-out", Entry{}))

	require.ErrorContains(t, smtp(uses, "CRM", Entry{}), "signing key of [http.crm]")
	require.ErrorContains(t, smtp(uses, "a", Entry{Secret: "crm"}), "signing key of [http.crm]")
	require.ErrorContains(t, smtp(uses, "receipts", Entry{}), "receipt key of [http.crm]")
	require.ErrorContains(t, http(uses, "b", httpEntry{TokenSecret: "crm"}), "signing key of [http.crm]")
	require.ErrorContains(t, smtp(uses, "mail_out", Entry{}), "password of [smtp.mail-out]")

	require.NoError(t, smtp(uses, "crm", Entry{Tenants: &[]string{"acme"}}))
	require.NoError(t, smtp(uses, "c", Entry{Secret: "mail_out"}))
	require.NoError(t, http(uses, "d", httpEntry{Entry: Entry{Secret: "crm"}}))
}
