configMapGenerator:
  - {name: generated, literals: [a=1], options: {disableNameSuffixHash: true}}
