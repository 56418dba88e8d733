// SPDX-License-Identifier: GPL-2.0-or-later
// Spends its time where Go leaves a goroutine's stack, and writes its own profile to the file that
// it is given. Go calls C, which calls Go back deeply enough to move the stack, and goes on.
package main

/*
void c_outer(void);
*/
import "C"

import (
	"os"
	"runtime/pprof"
	"time"
)

var sink int

func twice(n int) int {
	for i := 0; i < n; i++ {
		sink += i // in twice
	}
	return sink
}

//go:noinline
func inlines() int {
	return twice(200000000) // in inlines
}

//go:noinline
func grow(levels int) {
	var room [256]int
	if levels > 0 {
		grow(levels - 1)
	}
	sink += room[levels%256]
}

//export calledBack
func calledBack() {
	grow(200)
	inlines()
}

//go:noinline
func callsC() {
	C.c_outer()
}

//go:noinline
func asksTheTime() {
	for i := 0; i < 3000000; i++ {
		sink += time.Now().Nanosecond()
	}
}

func main() {
	if len(os.Args) > 1 {
		file, _ := os.Create(os.Args[1])
		_ = pprof.StartCPUProfile(file)
		defer pprof.StopCPUProfile()
	}
	inlines()
	callsC()
	asksTheTime()
}
