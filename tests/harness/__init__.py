"""What the tests and benchmarks share: the CLI, the sandbox, fake servers and the peers."""
