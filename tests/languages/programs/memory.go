package main

import (
	"bytes"
	"fmt"
)

func down(depth int) int {
	if depth == 0 {
		return 0
	}
	return down(depth-1) + 1
}

func main() {
	var count, size, rounds, depth int
	fmt.Scan(&count, &size, &rounds, &depth)
	live := make([][]byte, count)
	for i := 0; i < count+rounds; i++ {
		live[i%count] = bytes.Repeat([]byte{1}, size)
	}
	fmt.Println(len(live) + down(depth))
}
