configMapGenerator:
  - {name: flagged, files: [../../prod.txt], options: {disableNameSuffixHash: true}}
