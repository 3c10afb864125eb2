-- The limits of a circuit. Each is checked as the input comes, before the work that it would cause.
-- docs/circuits.md lists them.

return {
  QUBITS = 65536,
  BOND_BITS = 6, -- the chain engine takes a bond of 2^6
  GATES = 200000,
  FEATURES = 2 ^ 20,
  WEIGHTS = 2 ^ 20,
  OPERATIONS = 1000000, -- on symbols, while one circuit is recorded
  LETTERS = 10000000, -- of all its Pauli words together
  BLOCKS = 1000000, -- of one entanglement pattern
  QUBITS_IN_BLOCKS = 10000000, -- of one pattern, counted once for each block that they are in
  OPTION_DEPTH = 198, -- JSON takes 200 levels, of which the spec is one and a number another
  OPTION_VALUES = 5000000,
}
