// Empty is the least that a Go program can cost, for benchmarks to compare with.
package main

func main() {}
