// Package library stands for a module that the application depends on.
package library

import (
	"os"
	"time"
)

func Token() int64 { return time.Now().UnixNano() }

func Parse(text string) int {
	done := make(chan int)
	go func() { done <- len(text + os.Getenv("DEBUG")) }()
	return <-done
}
