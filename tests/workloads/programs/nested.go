// SPDX-License-Identifier: GPL-2.0-or-later
// Spins in a goroutine, 20 calls of descend deep, for 400 ms of CPU time.
package main

import "syscall"

var sink int

func usedMilliseconds() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

//go:noinline
func spin() {
	for end := usedMilliseconds() + 400; usedMilliseconds() < end; {
		for i := 0; i < 1000000; i++ {
			sink += i
		}
	}
}

//go:noinline
func descend(levels int) {
	if levels > 1 {
		descend(levels - 1)
	} else {
		spin()
	}
}

func main() {
	descend(20)
}
