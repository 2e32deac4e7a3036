// Command worker is the stock worker, which needs no Go from its user. It runs the HTTP
// and SMTP adapters that its config file names, with their webhooks and reconciliation.
package main

import (
	"github.com/towpath-dev/towpath/internal/ui/stock"
)

func main() { stock.Main() }
