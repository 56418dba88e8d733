// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the garbage collector busy, which works on the threads' own stacks.
package main

import "runtime"

type node struct{ left, right *node }

func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

var kept *node

func main() {
	kept = grow(17)
	for i := 0; i < 20; i++ {
		runtime.GC()
	}
}
