package stock

import (
	"fmt"
	"slices"
)

// secretUse is one thing that a table does with a secret.
type secretUse struct {
	table, role string // such as "smtp.crm" and "password"
	alias       string
	tenants     []string
	sent        bool // the secret itself goes to the other side, which a key does not
	byDefault   bool // the alias comes from the table's name
}

// secretUses are those of the tables so far.
type secretUses []secretUse

// add refuses a use that would give one table's secret to another table's server.
// Tables may share a password, or a key, if one of them names it on purpose.
func (all *secretUses) add(use secretUse) error {
	if use.alias == "" {
		return nil
	}
	for _, other := range *all {
		clash := use.sent != other.sent || (use.byDefault && other.byDefault)
		if clash && use.alias == other.alias && use.table != other.table && use.sharesTenant(other) {
			return fmt.Errorf("its %s is the secret %.80q, which is also the %s of [%s]: name another secret for one of them",
				use.role, use.alias, other.role, other.table)
		}
	}
	*all = append(*all, use)
	return nil
}

// Each tenant has its own secret under an alias.
func (u secretUse) sharesTenant(other secretUse) bool {
	return slices.ContainsFunc(u.tenants, func(tenant string) bool { return slices.Contains(other.tenants, tenant) })
}
