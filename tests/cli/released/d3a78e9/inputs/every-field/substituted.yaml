a: ${{ vars.required }}
b: as written
