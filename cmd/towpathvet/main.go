// Towpathvet reports workflow code that would behave differently on replay. It is run by the go command:
//
//	go vet -vettool=$(which towpathvet) ./...
package main

import "github.com/towpath-dev/towpath/internal/vet"

func main() { vet.Main() }
