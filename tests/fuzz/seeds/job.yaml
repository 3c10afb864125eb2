%TAG !e! tag:yaml.org,2002:
---
defaults: &defaults {encoding: angle, qubits: !!int 4}
source:
  path: "iris\t.csv"  # a comment
  columns: [a, 'b', 3]
encoder:
  <<: [*defaults]
  ? order
  : !e!str big
map_ignore:
  - |
    block
  - >-
    folded
...
