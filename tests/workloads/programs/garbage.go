// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the garbage collector busy, which works on the threads' own stacks.
package main

import (
	"os"
	"runtime"
	"syscall"
)

type node struct{ left, right *node }

func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

var kept *node

// A huge page cannot be read while the kernel splits it, which would cut a stack now and then.
func restartWithoutHugePages() {
	const setDisabled, getDisabled = 41, 42
	if disabled, _, _ := syscall.RawSyscall6(syscall.SYS_PRCTL, getDisabled, 0, 0, 0, 0, 0); disabled != 0 {
		return
	}
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, setDisabled, 1, 0, 0, 0, 0); errno != 0 {
		panic(errno)
	}
	panic(syscall.Exec(os.Args[0], os.Args, os.Environ()))
}

func main() {
	restartWithoutHugePages()
	kept = grow(17)
	for i := 0; i < 20; i++ {
		runtime.GC()
	}
}
